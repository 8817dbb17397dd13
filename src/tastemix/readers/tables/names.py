"""What columns are usually called. Earlier names win, and case and punctuation do not count."""

import re
import unicodedata


def squash(name: object) -> str:
    """Reduce "Customer ID", "customer_id" and "CustomerId" to one spelling."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", str(name)).casefold())


def id_names(nouns: str) -> list[str]:
    """The headings of a column of such things: "customerid", "customerno", "customer"..."""
    endings = ("id", "no", "nr", "num", "number", "nummer", "code", "key", "ref", "")
    forms = [*("{}" + ending for ending in endings), "id{}", "code{}"]
    return [form.format(noun) for noun in nouns.split() for form in forms]


def names(words: str) -> list[str]:
    return words.split()


PERSON = id_names(
    "person respondent resp sysresp response customer cust client household user member shopper "
    "buyer voter participant subject judge rater individual panelist ballot castvoterecord cvr "
    "loyalty loyaltycard account kunde kunden cliente klant teilnehmer"
)
_ALSO_ASKED = names("household member account loyalty response")  # so a plain "id" beats them
ITEM = id_names("item sku stock product prod article artikel produkt produit producto articulo")
ITEM_NAME = names("itemname productname articlename")
_OPTION = id_names("alt alternative option concept candidate profile")
WEIGHTS = names("personweight respondentweight surveyweight sampleweight samplingweight")
_TASK = id_names(
    "task set choiceset choicetask scenario situation question trial round race contest"
)

OF_TASKS = {  # in rankings and in choices
    "person": [
        *(name for name in PERSON if name not in _ALSO_ASKED),
        *names("id pid uid caseid record uuid internalinterviewnumbers"),
        *_ALSO_ASKED,
    ],
    "task": [*_TASK, *names("chid obs obsid ques")],
    "item": [*ITEM, *_OPTION, *ITEM_NAME],
    "weight": [*WEIGHTS, *names("weight weights wt wgt count frequency freq voters")],
}

# What the cells of a column with a usual name may not all be.
NEVER = {"person": r"(?i)^ *(yes|no|true|false|ja|nein|oui|non) *$|^[^<]+>.", "weight": r"^\D*$"}
NAMELESS = re.compile(r"(column[ _]|V)?\d+")  # as this reader, pandas, Polars and R number columns

NUMBERING = re.compile(r"(?i)(alt|alternative|option|concept|profile)?[ _]?(\d+|[a-h])|none.*")
TOTALS = names("total totals grandtotal all sum summe gesamt")
DEMOGRAPHICS = names(
    "age gender sex income zip zipcode postcode postalcode birthyear householdsize region store "
    "segment cluster year"
)

OF_ITEMS = {  # in a table that describes the items
    "item": [*ITEM, *_OPTION, "id"],
    "name": [
        *ITEM_NAME,
        *names("name label title description itemdescription productdescription producttype"),
    ],
    "category": names("category productcategory itemcategory department group genre"),
}
