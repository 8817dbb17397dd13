"""Finding postage, fees and the like among a log's items, by what they are called.

How a line sells cannot tell: bananas are in as many orders as postage is. A false find hides a
real product, so one word is enough only if no product ends in it. "Baby carriage", "Fitbit Charge"
and "Postage stamps" are products.
"""

import numpy as np
import polars as pl

from tastemix.arrays import Bools

# A name that ends in one of these is a charge, whatever comes before.
_CERTAIN = (
    "postage|fees?|surcharges?|gratuity|"
    "versandkosten|verzendkosten|portokosten|geb(?:ü|ue)hr(?:en)?"
)
# These make a charge when every other word of the name is one of them or a qualifier.
_CHARGES = (
    "shipping|delivery|carriage|freight|handling|courier|charges?|commissions?|discounts?|"
    "adjust|adjustments?|rounding|refunds?|deposits?|tax|taxes|vat|gst|duty|duties|customs|tips?|"
    "manual|samples|debt|insurance|donation|p p|s h|"
    "versand|porto|pfand|rabatt|frais|livraison|remise|env[ií]o|portes|descuento|spedizione|frete"
)
_QUALIFIERS = (
    "and|of|for|on|de|di|the|standard|express|expedited|priority|economy|free|flat|rate|next|same|"
    "day|overnight|ground|saturday|home|local|domestic|international|uk|us|eu|extra|additional|"
    "bank|card|credit|payment|service|admin|order|sales|import|packing|packaging|bag|carrier|"
    "bottle|bad|costs?|price|protection|port|gastos|spese|amazon|paypal|ups|dhl|fedex|usps|"
    r"\d+(?:st|nd|rd|th|h)?|class|tracked"
)
_CODES = "post|ship|shp|frt"  # as ids only: as a name, "Post" is a brand and "Ship" a toy
_LONGEST = 5  # words


def find_non_products(ids: pl.Series, catalogue: pl.DataFrame | None) -> Bools:
    """Which items are charges, by their name, their category or their id."""
    text = ids.cast(pl.String)
    about = catalogue if catalogue is not None else pl.DataFrame()
    name = about["name"].cast(pl.String).fill_null(text) if "name" in about else text
    nameless, words = (name == text).to_numpy(), _words(name)
    found = _is_charge(words)
    if "category" in about:
        found |= _is_charge(_words(about["category"].cast(pl.String)), "tips?|manual|samples|tax")
    # Tills give their own lines short codes of letters, amid products' long numbers.
    numbered = _has(text, r"\d.*\d.*\d")
    if len(text) >= 200 and numbered.mean() > 0.98:
        found |= ~numbered & _has(words, rf"\b(?:{_CERTAIN}|{_CHARGES})\b")
        found |= nameless & _has(text, r"^[A-Z]{1,3}\d?$")
    found |= nameless & _has(text, f"^(?:{_CODES.upper()})$")
    # A list of services, where most lines are fees, has no products to tell them from.
    return found if found.sum() <= max(len(found) / 5, 2) < len(found) else np.zeros_like(found)


def _is_charge(words: pl.Series, but: str = "$^") -> Bools:
    """`but` are words that are no evidence here, as a shop may well sell "Samples"."""
    plain = _has(words, f"^(?:(?:{_CERTAIN}|{_CHARGES}|{_QUALIFIERS})(?: |$))+$")
    charge = _has(words.str.replace_all(rf"\b(?:{but})\b", ""), rf"\b(?:{_CERTAIN}|{_CHARGES})\b")
    return plain & charge | _has(words, rf"^(?:\S+ ){{0,{_LONGEST - 1}}}(?:{_CERTAIN})$")


def _words(names: pl.Series) -> pl.Series:
    return names.str.to_lowercase().str.replace_all(r"[\W_]+", " ").str.strip_chars()


def _has(texts: pl.Series, pattern: str) -> Bools:
    return texts.str.contains(pattern).fill_null(False).to_numpy(writable=True)
