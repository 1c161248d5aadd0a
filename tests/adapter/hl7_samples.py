"""Fictional documents, and the HL7 messages that carry them."""

import base64
import zlib


def pdf(*lines, content=None, pages=1):
    stream = zlib.compress(content or b"BT /F 10 Tf 12 TL 50 700 Td %s ET" % b" ".join(b"(%s) '" % s for s in lines))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, b" ".join(b"%d 0 R" % (5 + page) for page in range(pages))),
        b"<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        *[b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 3 0 R/Resources<</Font<</F 4 0 R>>>>>>"] * pages,
    ]
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    return body + table + b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(body))


def cda(narrative=None, body=None):
    section = f"<component><section><title>Findings</title><text>{narrative}</text></section></component>"
    inside = body or f"<structuredBody>{section}</structuredBody>"
    return f'<ClinicalDocument xmlns="urn:hl7-org:v3"><component>{inside}</component></ClinicalDocument>'.encode()


def b64(data):
    return base64.b64encode(data).decode()


def mdm(event, *lines, document="D1", parent="", completion="AU", available="AV", minute=0, patient="P1", kind="DI"):
    segments = [
        f"MSH|^~\\&|RIS|HOSP|RADOBS|HOSP|2026030112{minute:02}00-0500||MDM^{event}|M1|P|2.6",
        f"PID|1||{patient}^^^HOSP&2.999.1&ISO^MR",
        f"TXA|1|{kind}|TX|20260301093000||||2026030112{minute:02}00||||{document}|{parent}||||{completion}||{available}",
        *(f"OBX|{number}|TX|||{line}||||||F" for number, line in enumerate(lines, 1)),
    ]
    return ("\r".join(segments) + "\r").encode()
