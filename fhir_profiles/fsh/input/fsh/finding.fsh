Profile: RadiologyFinding
Parent: Observation
Id: radiology-finding
Title: "Radiology finding"
Description: "One finding of a radiology report. The code names the finding, and the value says whether it is there."
* obeys rad-1 and rad-2 and rad-3 and rad-4 and rad-5
* insert ReadFromReport
* extension contains Confidence named confidence 0..1 MS
* extension[confidence].value[x] MS
* code ^short = "The finding. One that is not in the vocabulary has only text"
* code.text ^short = "Says 'possible', 'absent' or 'resolved' where that applies"
* insert OwnCoding(code, 0, finding)
* value[x] 1..1 MS
* value[x] only CodeableConcept
* value[x] ^short = "Present, possible or absent"
* insert OwnCoding(value[x], 0, certainty)
* interpretation MS
* interpretation ^short = "AA for a critical finding, where the destination asks for it"
* note MS
* note ^short = "The sentences that state the finding"
* bodySite MS
* insert OwnCoding(bodySite, 0, site)
* component.value[x] only CodeableConcept or Quantity
* component ^slicing.discriminator.type = #pattern
* component ^slicing.discriminator.path = "code"
* component ^slicing.rules = #open
* insert Qualifier(change, Change from the prior study)
* insert Qualifier(significance, Clinical significance)
* insert Qualifier(side, Side)
* insert Qualifier(acuity, Acuity)
* insert Qualifier(texture, Texture of a focal lung finding)
* insert Qualifier(injury, Category of brain injury)
* component contains size 0..* MS
* component[size] ^short = "One dimension"
* component[size].code = $own#attribute.size
* component[size].value[x] only Quantity
* component[size].value[x] = $ucum#mm

RuleSet: Qualifier(name, short)
* component contains {name} 0..1 MS
* component[{name}] ^short = "{short}"
* component[{name}].code = $own#attribute.{name}
* component[{name}].value[x] only CodeableConcept
* component[{name}].value[x] from https://radobs.example/fhir/ValueSet/radobs-{name} (required)

Invariant: rad-1
Description: "The value is radobs's code for present, possible or absent"
Severity: #error
Expression: "value.coding.where(system = 'https://radobs.example/fhir/CodeSystem/radobs' and code.startsWith('certainty.')).count() = 1"

Invariant: rad-2
Description: "The text of a finding that is not present says so, as many viewers do not show the value"
Severity: #error
Expression: "value.coding.where(code = 'certainty.present').exists() or code.text.endsWith('(possible)') or code.text.endsWith('(absent)') or code.text.endsWith('resolved)')"

Invariant: rad-3
Description: "A size is a number of millimetres"
Severity: #error
Expression: "component.where(code.coding.where(code = 'attribute.size').exists()).all(value.code = 'mm' and value.value >= 0)"

Invariant: rad-4
Description: "A coded component's value is one of that attribute's values"
Severity: #error
Expression: "component.where(code.coding.where(system = 'https://radobs.example/fhir/CodeSystem/radobs' and code != 'attribute.size').exists()).all(code.coding.where(system = 'https://radobs.example/fhir/CodeSystem/radobs').code in value.coding.where(system = 'https://radobs.example/fhir/CodeSystem/radobs').select('attribute.' + code.replaceMatches('[.].*', '')))"

Invariant: rad-5
Description: "The confidence is from 0 to 1"
Severity: #error
Expression: "extension.where(url = 'https://radobs.example/fhir/StructureDefinition/confidence').all(value >= 0 and value <= 1)"
