"""What a typed line means as the answer to a question."""

from omni.core.commands import Answer
from omni.core.events import Question


def answer_from(line: str, question: Question) -> Answer | None:
    line, keys = line.strip(), {choice.key: choice.key for choice in question.choices}
    if question.takes_text:
        if line.lower() in keys:
            return Answer(question.id, line.lower())
        return Answer(question.id, "n", line) if line else None
    word, _, reason = line.partition(" ")
    word = word.lower().rstrip(",:")
    key = keys.get({"yes": "y", "no": "n"}.get(word, word))
    if key and (key == "n" or not reason):  # "a moment, please" approves nothing
        return Answer(question.id, key, reason)
    return None


def how_to_answer(question: Question) -> str:
    if not question.takes_text:
        return "Type one of the letters. After n you may add a reason for the model."
    if question.draft:
        return "Type the new text. End a line with \\ to add another."
    return "Type a number, or an answer of your own." if len(question.choices) > 1 else "Type your answer."
