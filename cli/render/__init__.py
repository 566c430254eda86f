"""Shows reports: on a terminal, as Markdown, HTML or JSON, by device, and as JUnit XML."""

from cli.render.devices import DeviceResult, devices_table, show_devices
from cli.render.junit_xml import junit
from cli.render.terminal import show

__all__ = ["DeviceResult", "devices_table", "junit", "show", "show_devices"]
