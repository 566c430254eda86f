"""From options to plans, and from plans to a printed verdict."""
