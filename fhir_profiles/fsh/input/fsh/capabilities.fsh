Instance: radobs-service
InstanceOf: CapabilityStatement
Usage: #definition
Title: "The radobs service"
Description: "The FHIR API of `radobs serve`: reports in, Observations out."
* insert Statement(RadobsService, capability)
* software.name = "radobs"
* rest.security.description = "Every request needs the API token, as `Authorization: Bearer TOKEN`. A Subscription's token only lets reports in."
* rest.documentation = "The base URL is also the endpoint of a rest-hook Subscription. XML is read, and every answer is JSON."
* rest.interaction[+].code = #transaction
* rest.interaction[=].documentation = "Only the DiagnosticReports, and what they refer to, are read. The Bundle is stored whole, and each report is then processed on its own."
* rest.interaction[+].code = #batch
* insert Resource(DiagnosticReport, create)
* rest.resource[=].interaction[+].code = #update
* rest.resource[=].interaction[+].code = #delete
* rest.resource[=].documentation = "Answered with 202 and an OperationOutcome. A delete withdraws the report's findings. A report cannot be read back."
* insert Resource(Observation, read)
* rest.resource[=].interaction[+].code = #search-type
* insert Profiles
* insert Search(patient, reference)
* insert Search(subject, reference)
* insert Search(date, date)
* insert Search(code, token)
* insert Search(value-concept, token)
* insert Search(status, token)
* insert Search(category, token)
* insert Resource(DocumentReference, read)
* insert Resource(Device, read)

Instance: radobs-destination
InstanceOf: CapabilityStatement
Usage: #definition
Title: "A destination of radobs"
Description: "What a FHIR server must support for radobs to write to it."
* insert Statement(RadobsDestination, requirements)
* rest.interaction.code = #transaction
* insert Resource(Patient, read)
* rest.resource[=].interaction[+].code = #search-type
* insert Search(identifier, token)
* insert Resource(Observation, update)
* rest.resource[=].interaction[+].code = #create
* insert Profiles
* rest.resource[=].conditionalCreate = true
* rest.resource[=].conditionalUpdate = true
* insert Search(identifier, token)
* insert Resource(DocumentReference, create)
* rest.resource[=].interaction[+].code = #update
* rest.resource[=].conditionalCreate = true
* rest.resource[=].conditionalUpdate = true
* insert Search(identifier, token)
* insert Resource(Device, create)
* rest.resource[=].conditionalCreate = true
* insert Search(identifier, token)
* insert Resource(Provenance, update)
* rest.resource[=].updateCreate = true

RuleSet: Statement(name, kind)
* name = "{name}"
* status = #draft
* date = "2027-01-02"
* kind = #{kind}
* fhirVersion = #4.0.1
* format = #json
* rest.mode = #server

RuleSet: Resource(type, interaction)
* rest.resource[+].type = #{type}
* rest.resource[=].interaction[+].code = #{interaction}

RuleSet: Search(name, type)
* rest.resource[=].searchParam[+].name = "{name}"
* rest.resource[=].searchParam[=].type = #{type}

RuleSet: Profiles
* rest.resource[=].supportedProfile[+] = Canonical(RadiologyFinding)
* rest.resource[=].supportedProfile[+] = Canonical(PulmonaryNodule)
* rest.resource[=].supportedProfile[+] = Canonical(BrainInjury)
* rest.resource[=].supportedProfile[+] = Canonical(BrainInjurySummary)
* rest.resource[=].supportedProfile[+] = Canonical(FollowUpRecommendation)
* rest.resource[=].supportedProfile[+] = Canonical(StatedScore)
