Profile: FollowUpRecommendation
Parent: Observation
Id: recommendation
Title: "Follow-up recommendation"
Description: "A test or referral that the radiologist asks for in a report. It is not an order."
* insert ReadFromReport
* extension contains Confidence named confidence 0..1 MS
* extension[confidence].value[x] MS
* obeys rad-8
* focus MS
* focus only Reference(Observation)
* focus ^short = "The findings that it is for"
* value[x] 1..1 MS
* value[x] only string
* value[x] ^short = "The radiologist's words"
* component.value[x] only CodeableConcept or string or Period
* component ^slicing.discriminator.type = #pattern
* component ^slicing.discriminator.path = "code"
* component ^slicing.rules = #open
* insert Qualifier(modality, The kind of test)
* insert Detail(due, Period, When it is due if the interval counts from a dated exam)
* insert Detail(timing, string, The interval in the words of the report)
* insert Detail(after, string, What the interval counts from if not from the exam)
* insert Detail(condition, string, The condition in the words of the report)

Invariant: rad-8
Description: "The code is radobs's code for a recommendation"
Severity: #error
Expression: "code.coding.where(system = 'https://radobs.example/fhir/CodeSystem/radobs' and code = 'attribute.recommendation').exists()"

RuleSet: Detail(name, type, short)
* component contains {name} 0..1 MS
* component[{name}] ^short = "{short}"
* component[{name}].code = $own#attribute.{name}
* component[{name}].value[x] only {type}

Profile: StatedScore
Parent: Observation
Id: stated-score
Title: "Stated score"
Description: "A Lung-RADS, BI-RADS, LI-RADS, PI-RADS, TI-RADS or ASPECTS category, as the report states it."
* insert ReadFromReport
* insert OwnCoding(code, 1, score-system)
* value[x] 1..1 MS
* value[x] only CodeableConcept
* insert OwnCoding(value[x], 0, score)
* note MS
* note ^short = "The sentence that states it"
* component.value[x] only CodeableConcept
* component ^slicing.discriminator.type = #pattern
* component ^slicing.discriminator.path = "code"
* component ^slicing.rules = #open
* insert Qualifier(side, Side)
