"""Finds secrets by the names that hold them and by their form, and hides them wherever they appear."""

from __future__ import annotations

import re
from collections.abc import Mapping

MASK = "***"
#: A shorter secret is hidden under its own name only, since it would match ordinary text.
_SHORTEST = 6

_WORDS = (
    r"pass(?:word|wd|phrase)s?|secrets?|credentials?|authorization|cookies?|cvv|cvc"
    r"|(?:api|access|private|signing|encryption|secret|license)[_-]?keys?"
    r"|(?:api|access|auth|bearer|refresh|session|csrf|github|gh|bot|oauth)[_-]?tokens?"
)
_SECRET_NAME = re.compile(rf"(?:^|[^a-z])(?:{_WORDS}|(?<=_)(?:pass|pwd))(?:[_-](?:value|hash|key|\d+)|\d*)$")
#: These name ordinary things too, as in a parser, so the value must look generated as well.
_DOUBTFUL_NAME = re.compile(r"(?:^|[^a-z])(?:tokens?|auth|jwt|pwd|dsn|session_?id|(?<=_)key)$")
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=.~-][\w+/=.~-]{11,}")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FORMS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_(?:live|test)_)"
    r"[\w-]{16,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{35}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
)
_AFTER_LABEL = re.compile(
    rf"(://[^/\s:@]*:(?=[^/\s@]+@)|\b(?:Bearer|Basic) (?=[\w+/=.~-]*[\d=])(?=\S{{8}})"
    rf"|(?i:(?:{_WORDS}|token)=(?!['\"])|(?:{_WORDS})['\"]?(?:: ?|=)['\"]))[^\s@&;,'\"]+"
)
_SHORTENED = re.compile(r"([^\s'\"]{3,200})\.\.\.([^\s'\"]{3,200})")


class Masker:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.secrets: set[str] = set()
        self._names: dict[str, int] = {}
        for name, value in environment.items():
            self.learn(name, value)
            if name.upper().endswith("_TOKEN") and len(value) >= _SHORTEST:
                self.secrets.add(value)

    def doubt_about(self, name: str) -> int:
        """2 for a name that holds a secret, 1 for one that may, and 0 for any other."""
        if name not in self._names:
            words = _WORD_START.sub("_", name[-80:]).lower()
            self._names[name] = 2 if _SECRET_NAME.search(words) else int(bool(_DOUBTFUL_NAME.search(words)))
        return self._names[name]

    def learn(self, name: str, text: str) -> bool:
        """Whether the text is a secret, given its name. If so, it is hidden from now on in every text."""
        doubt = self.doubt_about(name)
        is_secret = bool(text) and (doubt == 2 or (doubt == 1 and bool(_GENERATED.fullmatch(text))))
        # A field called `password` often has that word as its value, and as a key elsewhere.
        if is_secret and len(text) >= _SHORTEST and self.doubt_about(text) < 2:
            self.secrets.add(text)
        return is_secret

    def mask(self, text: str) -> str:
        if len(text) < _SHORTEST:
            return text
        for secret in sorted((each for each in self.secrets if each in text), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return _AFTER_LABEL.sub(rf"\1{MASK}", _FORMS.sub(MASK, text)) if len(text) > 10 else text

    def mask_message(self, text: str) -> str:
        """pytest shortens long values in its messages, which leaves the two ends of a secret."""
        text = self.mask(text)
        for cut in _SHORTENED.finditer(text):
            if any(cut[1][-_SHORTEST:] in each or cut[2][:_SHORTEST] in each for each in self.secrets):
                text = text.replace(cut[0], MASK)
        return text
