"""Tells an instruction by its grammar, whatever the verb."""

import re

_NO_VERBS = """a about above across after again against ah all almost along already also although always among an and
another any are around as assuming at because been before behind below besides between both but by can cheers could
despite did do does down during each either else even every except first for from given got had half has have hello
here hey hi hmm hope how however i if in indeed inside instead into is isn't it just later like love luckily many may
maybe meanwhile might must need neither nevertheless next nice no nor not now of off often oh ok okay on once only or
otherwise out outside over per perhaps plus quite rather same second seems shall should since so sometimes soon sorry
still such sure than thank thanks that the then there therefore these think this those though through thus till to today
too under unless unlike until up upon via want was well were what whatever when whenever where whereas whether which
while who why will wish with within without would wow yeah yep yes yesterday yet you guess bet saw found took made
thought gave ran forgot lost left built sent meant kept spent wrote broke bought felt went knew see note imagine say
suppose consider forgive excuse pardon appreciate hate"""
_NOT_A_VERB = frozenset(_NO_VERBS.split())
_WITH_OBJECT = re.compile(
    r"(?:(?:[Jj]ust|[Ss]imply|[Tt]hen|[Ff]irst|[Ss]o|[Oo]r|[Nn]ow|[Ii]nstead|[Aa]lways|[Nn]ever) )?"
    r"([A-Za-z][a-z-]{1,14}) (?:it|them|the|an?|your|that|this|these|those|one|both|each|every|all) "
    r"(?!(?:is|was|are|were|has|does|did)\b)"
)
_GERUND_SUBJECT = re.compile(
    r"(?!(?:Some|No|Any|Every)thing|During|Morning|Interesting|Warning)[A-Z][a-z]{2,14}ing (?:\S+ ){1,8}?"
    r"(?:(?:also|usually|often|should|will|may|might|can) )?"
    r"(?:helps?|works?|fix(?:es)?|avoids?|stops?|is (?:\w+ )?enough)\b(?!,? but)"
)
_INFLECTED = ("ed", "ly", "ing", "s")
_BARE_ALL_THE_SAME = ("ss", "eed", "bed", "pply", "bring")
_POLITE_FORM = re.compile(
    r"""\b(?!(?:извин|прост|подскаж|помог|скаж|покаж|прилож|вылож|уточн
          |здравств|хот|вид|посовет|объясн|подел|(?:веб)?сайте|лимите|коммите|защите|\w*байте))
        (?:[а-яё]{2,}(?:[аяеоу]йте|ьте)|[а-яё]{2,}[бвджзклмнпрстчш]ите)(?:сь)?\b
    | ^(?!(?:haben|können|könnten|wissen|sind|wenn|zeigen|posten|hatten|würden)\b)[a-zäöüß]{3,}n\ sie\b
    | ^(?!(?:avez|pouvez|savez|chez|assez|excusez|postez|montrez|aidez|pourriez)\b)[a-zéèê]{2,}ez\b(?!-vous)
    | ^[a-zñ]*[áéíú][a-zñ]*[ae]l[oa]s?\b
    | (?<!教え)(?<!見せ)(?<!貼っ)(?<!提示し)[てで](?:ください|下さい) | (?<!주)(?<!녕하)(?:세요|십시오)$""",
    re.VERBOSE,
)


def is_instruction(sentence: str) -> bool:
    """As in "Keep one scanner", "Откатитесь на 3.6" and "Créalo", and in "Removing it helps"."""
    sentence = sentence.strip()[:300]
    if found := _WITH_OBJECT.match(sentence):
        verb = found[1].lower()
        if verb not in _NOT_A_VERB and (not verb.endswith(_INFLECTED) or verb.endswith(_BARE_ALL_THE_SAME)):
            return True
    if _GERUND_SUBJECT.match(sentence):
        return True
    may_be_polite = not sentence.isascii() or " Sie " in sentence or "ez" in sentence[:16]
    return may_be_polite and bool(_POLITE_FORM.search(sentence.lower()))
