"""Adapting a small network to one site. It needs the `train` extra, and nothing else imports torch.

footage → teachers → labelling → labels → dataset → samples → trainer → export → comparison → report,
in the order in which `adapting` calls them.
"""
