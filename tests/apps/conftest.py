from tests.devices.fixtures import local, private_folders
from tests.lab.android.fixtures import android, android_phone

__all__ = ["android", "android_phone", "local", "private_folders"]
