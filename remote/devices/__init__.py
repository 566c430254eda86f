"""The devices that dbgctl can reach: phones behind adb, and this computer."""
