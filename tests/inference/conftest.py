from tests.inference.fixtures import cache, cores_offline, machine, toy

__all__ = ["cache", "cores_offline", "machine", "toy"]
