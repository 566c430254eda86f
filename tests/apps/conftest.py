from tests.devices.fixtures import local, private_folders

__all__ = ["local", "private_folders"]
