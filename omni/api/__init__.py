"""Omni from Python. Only the names here are public."""

from omni.api.conversation import Conversation, open
from omni.api.tools import tool
from omni.core import events
from omni.core.errors import ContextOverflow, OmniError, PassingError, ProviderError, ToolError
from omni.core.messages import AssistantMessage, Image, Message, ToolCall, ToolMessage, Usage, UserMessage
from omni.core.plugins import FunctionTool, Hook, Model, Plugin
from omni.core.policy import Strategy
from omni.core.provider import Chunk, Finish, Price, RawCall, Reasoning, Request, Sampling, Text
from omni.core.tool import ToolSpec

__all__ = [  # noqa: RUF022 (in the order of the reference)
    "open",
    "Conversation",
    "events",
    "Strategy",
    "OmniError",
    "Plugin",
    "tool",
    "FunctionTool",
    "ToolError",
    "Hook",
    "ToolCall",
    "Model",
    "Request",
    "Sampling",
    "ToolSpec",
    "Message",
    "UserMessage",
    "AssistantMessage",
    "ToolMessage",
    "Image",
    "Chunk",
    "Text",
    "Reasoning",
    "RawCall",
    "Finish",
    "Usage",
    "Price",
    "ProviderError",
    "PassingError",
    "ContextOverflow",
]
