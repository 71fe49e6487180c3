"""Does one task in the current folder, and approves edits but no command.

python run_a_task.py "Add a docstring to main.py"
"""

import asyncio
import sys

from omni import api


async def main(task: str) -> int:
    async with api.open() as conversation:
        end = await conversation.run(task, approve=lambda question: bool(question.diff))
    print(end.answer or end.reason)
    print("Changed:", ", ".join(end.changed) or "nothing")
    return 0 if end.status == "done" else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))
