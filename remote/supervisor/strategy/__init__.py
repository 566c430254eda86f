"""Chooses what each run does, from what the earlier runs learnt."""
