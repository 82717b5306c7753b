"""Checks that an entry's command fails with its error, and succeeds after its fix."""

from collections.abc import Iterable, Mapping

from fixbase.ingest.packs.verifier.entry import Entry, EntryError, Reproduction
from fixbase.ingest.packs.verifier.names import Names
from fixbase.ingest.packs.verifier.sandbox import Step, run_steps
from fixbase.ingest.packs.verifier.toolkit import Toolkit, has_locale


def reproduce(
    reproduction: Reproduction, names: Names, toolkit: Toolkit, *, fix: bool, translations: bool
) -> dict[str, str]:
    """The failing command's output by language, English first. A language that changes nothing is left out."""
    failing = {"setup": reproduction.setup, "run": reproduction.run}
    fixing = {"fix": reproduction.fix, "then": reproduction.then or reproduction.run} if fix else {}
    with toolkit.use(reproduction.service) as environment:
        steps = run_steps(reproduction, failing | fixing, names, "en", environment, toolkit.helpers)
        outputs = {"en": _failure(reproduction, steps)}
        expected = _squeezed(names.swap(reproduction.expect))
        if expected not in _squeezed(outputs["en"]):
            raise EntryError(f"`expect` is not in the output:\n{outputs['en']}")
        _require_success(steps, fixing)
        if fix and reproduction.warning and expected in _squeezed(steps["then"].output):
            raise EntryError("the warning is still printed after the fix")
        for language in filter(has_locale, reproduction.locales if translations else []):
            output = _failure(
                reproduction, run_steps(reproduction, failing, names, language, environment, toolkit.helpers)
            )
            if _letters(output) not in map(_letters, outputs.values()):
                outputs[language] = output
    return outputs


def verify(entry: Entry, reproduction: Reproduction, toolkit: Toolkit, *, write: bool) -> None:
    if write and (absent := [language for language in reproduction.locales if not has_locale(language)]):
        raise EntryError(f"writing would drop translations; generate the locales {', '.join(absent)}")
    outputs = reproduce(reproduction, Names(), toolkit, fix=True, translations=write)
    if write:
        entry.write(toolkit.version(reproduction.needs[0]), reproduction.run, outputs)


def _failure(reproduction: Reproduction, steps: Mapping[str, Step]) -> str:
    _require_success(steps, ["setup"])
    if "run" not in steps:
        raise EntryError("`setup` ended the shell")
    if steps["run"].status == 0 and not reproduction.warning:
        raise EntryError(f"`run` succeeded before the fix:\n{steps['run'].output}")
    return steps["run"].output


def _require_success(steps: Mapping[str, Step], names: Iterable[str]) -> None:
    for name in names:
        step = steps.get(name, Step(1, "it was never reached"))
        if step.status:
            raise EntryError(f"`{name}` failed:\n{step.output}")


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _letters(text: str) -> str:
    """What is left without process ids, times and quotation marks, which differ even where the words do not."""
    return "".join(filter(str.isalpha, text))
