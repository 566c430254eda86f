"""The virtual phone: Android's adbd, shell and tools on an arm64 kernel under QEMU."""
