Profile: BrainInjury
Parent: RadiologyFinding
Id: brain-injury
Title: "Brain injury"
Description: "A finding of a head report that falls in a category of brain injury. The code names its subtype."
* component[injury] 1..1

Profile: BrainInjurySummary
Parent: Observation
Id: brain-injury-summary
Title: "Brain injury summary"
Description: "What one head report says of each category of brain injury. One that it does not mention is left out."
* obeys rad-6 and rad-7
* insert ReadFromReport
* code = $own#brain_injury_summary "Brain injury summary"
* value[x] 0..0
* component 1..*
* component ^short = "One category: positive, possible or negative"
* insert OwnCoding(component.code, 1, injury)
* component.value[x] only CodeableConcept
* insert OwnCoding(component.value[x], 0, injury-state)

Invariant: rad-6
Description: "No category appears twice"
Severity: #error
Expression: "component.code.coding.where(system = 'https://radobs.example/fhir/CodeSystem/radobs').code.isDistinct()"

Invariant: rad-7
Description: "Each category is positive, possible or negative"
Severity: #error
Expression: "component.all(value.coding.where(code = 'injury_state.positive' or code = 'injury_state.possible' or code = 'injury_state.negative').count() = 1)"
