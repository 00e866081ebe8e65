from tests.inference.fixtures import machine, needs, toy

needs("timm", "'.[train]'")

__all__ = ["machine", "toy"]
