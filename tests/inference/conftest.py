from tests.inference.fixtures import cache, machine, toy

__all__ = ["cache", "machine", "toy"]
