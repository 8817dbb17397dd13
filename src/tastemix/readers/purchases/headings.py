"""What the columns of a shop's export are usually called, without case and punctuation."""

import re

from tastemix.readers.tables.names import ITEM, ITEM_NAME, PERSON, WEIGHTS, id_names, names

_EVENTS = names("transaction trans txn invoice order purchase sale sales receipt")

EMAILS = names(
    "customeremail email buyeremail emailbilling billingemail billingemailaddress emailaddress"
)
LINE_NAMES = ["lineitemname", *ITEM_NAME, *names("producttitle itemtitle")]
_DESCRIPTIONS = names("itemdescription productdescription description")

USUAL = {
    "person": [
        "customeruniqueid",  # where each order has a "customer_id" of its own
        *PERSON,
        *names("customeruserid customeruser visitorid"),
        *EMAILS,
        *names("customername cardnumber cardno"),
    ],
    "item": [
        *ITEM,
        *names("lineitemsku variantsku productsku itemsku upc ean gtin barcode plu asin isbn"),
        *LINE_NAMES,
        *_DESCRIPTIONS,
        *id_names("movie track song artist book game material"),
    ],
    "name": [*LINE_NAMES, *_DESCRIPTIONS, *names("artikelbezeichnung bezeichnung item product")],
    "category": names("productcategory itemcategory category producttype department warengruppe"),
    "time": [
        *names("timestamp datetime"),
        *(event + end for event in _EVENTS for end in ("timestamp", "datetime", "date")),
        *names("date createdat orderedat purchasedat datum fecha transactiontime ordertime"),
        *names("belegdatum rechnungsdatum bestelldatum kaufdatum datedevente"),
        *names("placedat soldat transactiondt orderdt tdat"),
        *names("orderpurchasetimestamp datecreated eventtime time day week weekno"),
    ],
    "clock": names("time timeofday uhrzeit"),
    "quantity": names(
        "quantityrefund quantity qty units unitssold quantitysold qtysold quantityordered "
        "orderquantity orderqty itemquantity lineitemquantity productquantity menge anzahl "
        "quantite qte cantidad aantal count"
    ),
    "weight": WEIGHTS,  # in a till's export, plain "weight" is the product's
    "order": id_names(
        "invoice order receipt basket transaction trans txn document bill cart bon beleg "
        "rechnung rechnungs bestell bestellung commande pedido amazonorder"
    ),
    "amount": names(
        "linetotal lineamount lineitemtotal itemtotal orderlinetotalrefund orderlinetotal netsales "
        "netamount salesvalue amount revenue sales totalprice grosssales umsatz betrag total"
    ),
    "price": names("lineitemprice unitprice itemprice itemcost price priceeach einzelpreis preis"),
    "discount": names("lineitemdiscount"),
    "status": names("orderstatus financialstatus paymentstatus status poststatus orderstate"),
    "cancelled": names("cancelledat canceledat cancelled canceled iscancelled iscanceled voided"),
    "test": names("istest testorder istestorder testtransaction testmode testflag sandbox test"),
    "event": names("eventtype eventname event action behavior behaviour behaviortype"),
    "document": names("documenttype doctype transactiontype invoicetype linetype belegart type"),
    "rating": names("rating stars userrating starrating bookrating reviewscore score"),
}

# Further headings, which count only if the cells under them bear them out.
_OF_A_SALE = (
    "order|payment|financial|transaction|invoice|sales?|purchase|line|(line)?item|delivery|courier"
    "|ship(ping|ment)|(lineitem)?fulfil+ment|bestell|auftrags|zahlungs|"
)
PERHAPS = {
    "status": re.compile(rf"({_OF_A_SALE})(status|state)|(statut|stato|estado).*"),
    "cancelled": re.compile(
        r"(is|was|order|item|line)?(cancel+(ed|ation)?|void(ed)?|refunded|returned|storniert)"
        r"(at|on|date|flag|reason)?"
    ),
    "event": re.compile(r".*(event|action|activity|behavio).*"),
    "rating": re.compile(
        r"(?!.*(avg|average|mean|count|num|ope)).*(rating|stars).*|overall|vote|feedback|thumbs?"
        r"|(is|has)?(liked?|recommended|purchased|bought)"
    ),
}
