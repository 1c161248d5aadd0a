// The profiles constrain only radobs's own codes, as a site may change or remove any other coding.
// The code system and the value sets are made at export, by fhir_profiles/terminology.py.
Alias: $own = https://radobs.example/fhir/CodeSystem/radobs
Alias: $category = http://terminology.hl7.org/CodeSystem/observation-category
Alias: $ucum = http://unitsofmeasure.org
Alias: $supportingInfo = http://hl7.org/fhir/StructureDefinition/workflow-supportingInfo

Extension: Confidence
Id: confidence
Title: "Confidence"
Description: "The model's confidence in a machine-read finding, from 0 to 1."
Context: Observation
* value[x] 1..1
* value[x] only decimal
* value[x] ^minValueDecimal = 0
* value[x] ^maxValueDecimal = 1

RuleSet: ReadFromReport
* extension contains $supportingInfo named report 0..1 MS
* extension[report] ^short = "The report that this was read from"
* extension[report].value[x] only Reference(DiagnosticReport)
* identifier 1..1 MS
* identifier.system 1..1
* identifier.system = "https://radobs.example/fhir/id"
* identifier.value 1..1
* basedOn MS
* basedOn ^short = "The order, by its accession number"
* status MS
* category 1..1 MS
* category = $category#imaging
* code MS
* code.text 1..1 MS
* subject MS
* subject only Reference(Patient)
* effective[x] only dateTime
* effective[x] MS
* effective[x] ^short = "The time of the exam"
* issued MS
* device 1..1 MS
* device only Reference(Device)
* device ^short = "The release, the model and the mappings"
* derivedFrom 1..1 MS
* derivedFrom only Reference(DocumentReference)
* derivedFrom ^short = "The text that was read, with the offsets of the words"
* component MS
* component.value[x] 1..1

RuleSet: OwnCoding(path, least, valueSet)
* {path}.coding ^slicing.discriminator.type = #pattern
* {path}.coding ^slicing.discriminator.path = "$this"
* {path}.coding ^slicing.rules = #open
* {path}.coding contains radobs {least}..1 MS
* {path}.coding[radobs] ^patternCoding.system = $own
* {path}.coding[radobs] from https://radobs.example/fhir/ValueSet/radobs-{valueSet} (required)
