"""Adapting a detector to one site. It needs the `train` extra, and nothing else imports torch.

`labels` makes the labels, `judging` sets some aside, `learning` trains a student of `finetune` or `joint` on
the rest, and `judging` says whether it is better. `adapting` calls them in that order.
"""
