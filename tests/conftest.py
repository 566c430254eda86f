"""The fixtures that every test may use. docs/testing.md describes them."""

pytest_plugins = [
    "tests.lab.fixtures.session",
    "tests.lab.fixtures.devices",
    "tests.lab.fixtures.host",
    "tests.lab.android.fixtures",
]
