"""The first run as numbered lines, for a screen reader or a terminal with no full screen."""

import signal
import sys
from contextlib import aclosing
from getpass import getpass

from omni.core.errors import OmniError
from omni.core.text import printable
from omni.session.first_run import SERVICES, Guide, Offer, Survey, reason
from omni.session.setup import Setup


async def first_run(setup: Setup, why: str) -> Setup | None:
    """`None` if the user leaves, or if there is no terminal: a piped line is a prompt, never an answer."""
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    guide = Guide(setup)
    _say(f"Welcome to Omni. {reason(why)}")
    while offer := _pick(await guide.survey(), "leave"):
        try:
            if offer.action == "pull":
                await _pull(guide, offer)
            if offer.action in ("use", "pull"):
                return guide.use(offer.value)
            if offer.action == "key" and (ready := await _take_key(guide)):
                return ready
        except OmniError as error:
            _say(str(error))
    return None


def _say(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, file=sys.stderr, flush=True)


def _ask(prompt: str, *, hidden: bool = False) -> str | None:
    """`None` for Ctrl-C or Ctrl-D. It blocks, since getpass in a thread would leave the echo off after Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would wait for the line
    try:
        if hidden:
            return getpass(prompt).strip()
        _say(prompt, end="")
        return input().strip().lower()
    except (EOFError, KeyboardInterrupt):
        _say("")
        return None
    except UnicodeError:
        return "\ufffd"  # no choice and no key, so it is asked for again
    finally:
        signal.signal(signal.SIGINT, before)


def _pick(survey: Survey, way_out: str) -> Offer | None:
    numbers = {offer: str(number) for number, offer in enumerate(survey.offers, 1)}
    _say("")
    for group in survey.groups:
        if group.title:
            _say(f"{group.title}: {group.note}".rstrip())
        for offer in group.offers:
            _say(f"  {numbers[offer]}. {offer.label}, {offer.detail.strip().replace(' · ', ', ')}")
    answers = {number: offer for offer, number in numbers.items()} | {"": survey.default}
    while (answer := _ask(f"Number (Enter for {numbers[survey.default]}, q to {way_out}): ")) not in (None, "q"):
        if answer in answers:
            return answers[answer]
        _say(f"Type a number from 1 to {len(numbers)}.")
    return None


async def _pull(guide: Guide, offer: Offer) -> None:
    _say(f"Downloading {offer.label}. Ctrl-C stops it, and it resumes next time.")
    said = 0
    async with aclosing(guide.pull(offer)) as steps:
        async for step in steps:
            if step.percent // 10 > said:
                said = step.percent // 10
                _say(f"{said * 10}%, {step.words}")


async def _take_key(guide: Guide) -> Setup | None:
    if not (service := _pick(guide.services(), "go back")):
        return None
    _say(f"{guide.about_key(service.value)} {guide.shadow(service.value)}".rstrip())
    while pasted := _ask(f"{SERVICES[service.value]} key (hidden; Enter alone goes back): ", hidden=True):
        _say("Checking the key.")
        try:
            checked = await guide.check_key(service.value, pasted)
        except OmniError as error:
            _say(str(error))
            continue
        if checked.doubt:
            _say(f"The key could not be checked. {checked.doubt}")
        if not checked.doubt or _ask("Save it anyway? (y/N): ") in ("y", "yes"):
            return guide.save_key(checked)
    return None
