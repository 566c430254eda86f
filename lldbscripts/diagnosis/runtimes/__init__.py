"""The rules that packs declare, where they are too long to stand in the pack itself."""
