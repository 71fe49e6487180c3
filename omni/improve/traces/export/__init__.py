"""A recording as a file for others. Each format is a function that yields its lines."""

from omni.improve.traces.export.html import as_html
from omni.improve.traces.export.markdown import as_markdown
from omni.improve.traces.export.oasg import as_oasg

FORMATS = {"markdown": as_markdown, "html": as_html, "oasg": as_oasg}
