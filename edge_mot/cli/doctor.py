"""`edge-mot doctor`."""

from typer import Exit


def doctor() -> None:
    """Report the GPU, TensorRT, decoders and caches, and what to install."""
    from edge_mot.inference.checkup import examine

    fixes = []
    for finding in examine():
        print(f"{finding.subject:14}{finding.state}", flush=True)
        if finding.fix:
            fixes.append(f"  {finding.subject}: {finding.fix}")
    print("\nTo fix:" if fixes else "\nNothing needs fixing.", *fixes, sep="\n")
    if fixes:
        raise Exit(1)
