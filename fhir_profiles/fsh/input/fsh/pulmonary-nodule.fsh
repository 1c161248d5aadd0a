Profile: PulmonaryNodule
Parent: RadiologyFinding
Id: pulmonary-nodule
Title: "Pulmonary nodule"
Description: "A nodule of the lung, with its lobe, size, texture and change where the report states them."
* code.coding[radobs] 1..1
* code.coding[radobs] from https://radobs.example/fhir/ValueSet/radobs-pulmonary-nodule (required)
* bodySite ^short = "The lung or the lobe"
* component[injury] 0..0
