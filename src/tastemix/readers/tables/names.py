"""What columns are usually called. Earlier names win, and case and punctuation do not count."""

import re
import unicodedata


def squash(name: object) -> str:
    """Reduce "Customer ID", "customer_id" and "CustomerId" to one spelling."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", str(name)).casefold())


def spell(option: str, value: object = ...) -> str:
    """Write an option for both audiences: `unranked="worse" (--unranked worse)`."""
    flag = "--" + option.replace("_", "-")
    if value is ...:
        return f"{option}= ({flag})"
    word = str(value) if re.fullmatch(r"[\w.-]+", str(value)) else f'"{value}"'
    return f'{option}="{value}" ({flag} {word})'


def _ids(nouns: str) -> list[str]:
    endings = ("id", "no", "nr", "num", "number", "nummer", "code", "key", "ref", "")
    forms = [*("{}" + ending for ending in endings), "id{}", "code{}"]
    return [form.format(noun) for noun in nouns.split() for form in forms]


def _names(words: str) -> list[str]:
    return words.split()


_PERSON = _ids(
    "person respondent resp sysresp response customer cust client household user member shopper "
    "buyer voter participant subject judge rater individual panelist ballot castvoterecord cvr "
    "loyalty loyaltycard account kunde kunden cliente klant teilnehmer"
)
_ALSO_ASKED = _names("household member account loyalty response")  # so a plain "id" beats them
_ITEM = _ids("item sku stock product prod article artikel produkt produit producto articulo")
_ITEM_NAME = _names("itemname productname articlename")
_OPTION = _ids("alt alternative option concept candidate profile")
WEIGHTS = _names("personweight respondentweight surveyweight sampleweight samplingweight")
_EVENTS = _names("transaction trans txn invoice order purchase sale sales receipt")
_TASK = _ids("task set choiceset choicetask scenario situation question trial round race contest")

_TASKS = {
    "person": [
        *(name for name in _PERSON if name not in _ALSO_ASKED),
        *_names("id pid uid caseid record uuid"),
        *_ALSO_ASKED,
    ],
    "task": [*_TASK, *_names("chid obs obsid ques")],
    "item": [*_ITEM, *_OPTION, *_ITEM_NAME],
    "weight": [*WEIGHTS, *_names("weight weights wt wgt count frequency freq voters")],
}

# What the cells of a column with a usual name may not all be.
NEVER = {"person": r"(?i)^ *(yes|no|true|false|ja|nein|oui|non) *$", "weight": r"^\D*$"}

NUMBERING = re.compile(r"(?i)(alt|alternative|option|concept|profile)?[ _]?(\d+|[a-h])|none.*")
TOTALS = _names("total totals grandtotal sum summe gesamt")
DEMOGRAPHICS = _names(
    "age gender sex income zip zipcode postcode postalcode birthyear householdsize"
)

USUAL = {
    "rankings": _TASKS
    | {"rank": _names("rank ranking place position preference order rang platz")},
    "choices": _TASKS
    | {
        "chosen": _names("chosen choice pick picked selected ischosen chose response answer"),
        "best": _names("best most isbest mostimportant mostpreferred"),
        "worst": _names("worst least isworst leastimportant leastpreferred"),
        "winner": _ids("winner won preferred"),
        "loser": _ids("loser lost rejected"),
        "available": _names("available availability avail av offered shown"),
        "design_version": _names("version designversion block"),
    },
    "purchases": {
        "person": [*_PERSON, *_names("customeremail email customername cardnumber cardno")],
        "item": [
            *_ITEM,
            *_names("lineitemsku variantsku upc ean gtin barcode plu asin"),
            *_ITEM_NAME,
            *_names("lineitemname itemdescription productdescription description"),
        ],
        "time": [
            *_names("timestamp datetime"),
            *(event + end for event in _EVENTS for end in ("timestamp", "datetime", "date")),
            *_names("date createdat orderedat purchasedat datum fecha transactiontime ordertime"),
            *_names("belegdatum rechnungsdatum bestelldatum kaufdatum datedevente"),
            *_names("time day week weekno"),
        ],
        "quantity": _names(
            "quantity qty units unitssold quantitysold qtysold quantityordered orderquantity "
            "orderqty itemquantity lineitemquantity menge anzahl quantite qte cantidad aantal "
            "count"
        ),
        "weight": WEIGHTS,  # in a till's export, plain "weight" is the product's
        "invoice": _ids("invoice receipt document"),
        "document": _names(
            "documenttype doctype transactiontype invoicetype linetype belegart type"
        ),
        "amount": _names("amount total linetotal netamount salesvalue revenue price unitprice"),
    },
    "items": {
        "item": [*_ITEM, *_OPTION, "id"],
        "name": [
            *_ITEM_NAME,
            *_names("name label title description itemdescription productdescription producttype"),
        ],
        "category": _names("category productcategory itemcategory department group genre"),
    },
}
