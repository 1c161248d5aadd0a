Alias: $category = http://terminology.hl7.org/CodeSystem/observation-category
Alias: $supportingInfo = http://hl7.org/fhir/StructureDefinition/workflow-supportingInfo

Extension: Confidence
Id: confidence
Title: "Confidence"
Description: "The model's confidence in a machine-read finding, from 0 to 1."
Context: Observation
* value[x] 1..1
* value[x] only decimal

Profile: RadiologyFinding
Parent: Observation
Id: radiology-finding
Title: "Radiology finding"
Description: "One finding of a radiology report. The code names the finding, and the value says whether it is there."
* extension contains $supportingInfo named report 0..1 MS and Confidence named confidence 0..1 MS
* extension[report] ^short = "The report that the finding was read from"
* identifier 1..1 MS
* identifier.system 1..1
* identifier.system = "https://radobs.example/fhir/id"
* identifier.value 1..1
* basedOn MS
* basedOn ^short = "The order, by its accession number"
* category 1..1 MS
* category = $category#imaging
* code MS
* code.text 1..1 MS
* code.text ^short = "Says 'possible', 'absent' or 'resolved' where that applies"
* subject MS
* subject only Reference(Patient)
* effective[x] only dateTime
* effective[x] MS
* value[x] 1..1 MS
* value[x] only CodeableConcept
* value[x] ^short = "Present, possible or absent"
* note MS
* note ^short = "The sentences that state the finding"
* bodySite MS
* device 1..1 MS
* device only Reference(Device)
* derivedFrom 1..1 MS
* derivedFrom only Reference(DocumentReference)
* derivedFrom ^short = "The text that was read, with the offsets of the finding's words"
* component MS
* component ^short = "Change, significance, side, acuity, texture, injury type, and each dimension in mm"
* component.value[x] 1..1
* component.value[x] only CodeableConcept or Quantity
