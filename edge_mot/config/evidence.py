"""The table that has pictures of alerts stored."""

from typing import Annotated

from pydantic import Field

from edge_mot.config.section import Section


class EvidenceConfig(Section):
    """The `[evidence]` table."""

    days: Annotated[float, Field(gt=0, le=3650, strict=True)] = 7
    home_assistant: Annotated[bool, Field(strict=True)] = True
    """Whether the latest picture goes to the broker, if `[mqtt]` announces to Home Assistant."""
