"""The flat results of each report's standing version. `adapter/results.py` says what the columns hold.

Rows are tied by a rising number and not by the report's id, so that a bulk write appends to the indexes and a cohort
intersects integers. They have no foreign keys, which PostgreSQL would check row by row: `store/results.py` writes and
removes a report's rows together. The views over these tables are in the migration.
"""

from sqlalchemy import Boolean, Column, Date, Double, Index, Integer, LargeBinary, String, Table, text

from adapter.store.schema.core import Serial, metadata

studies = Table(
    "studies",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("report_id", String, nullable=False, unique=True),
    Column("patient_key", String, index=True),
    Column("patient_id", String, index=True),
    Column("accession", String, index=True),
    Column("procedure", String, nullable=False),
    Column("modality", String, nullable=False),
    Column("exam_time", String),
    Column("exam_date", Date),
    Column("language", String, nullable=False),
    Column("source", String, nullable=False),
    Column("signed", Boolean, nullable=False),
    Column("head", Boolean, nullable=False),
    Column("model", String, nullable=False),
    Column("mappings", String, nullable=False),
    # Nulls first, as in SQLite, so that it can be read backwards for the newest first and the undated last.
    Index(
        "ix_studies_cohort",
        "exam_date",
        "number",
        "signed",
        "modality",
        "head",
        "source",
        postgresql_ops={"exam_date": "NULLS FIRST"},
    ),
)

study_findings = Table(
    "study_findings",
    metadata,
    Column("study", Serial, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("finding_id", String, nullable=False),
    Column("state", String, nullable=False),
    Column("concept", String),
    Column("repeats", Boolean, nullable=False),  # an earlier one has this concept and state, so a tally skips it
    Column("signed", Boolean, nullable=False),  # as in `studies`, so that the tally of all reports needs no join
    Column("site", String),
    Column("organ", String, nullable=False),
    Column("certainty", String, nullable=False),
    Column("change", String, nullable=False),
    Column("significance", String, nullable=False),
    Column("side", String),
    Column("acuity", String),
    Column("texture", String),
    Column("injury", String),
    Column("pulmonary_nodular", Boolean, nullable=False),
    Column("size_mm", Double),
    Column("sizes_mm", String),
    Column("prior_size_mm", Double),
    Column("confidence", Double, nullable=False),
    Column("snomed", String),
    Column("radlex", String),
    Column("phrase", String),
    Column("withheld", String),
    Column("critical", String),
    Index(
        "ix_study_findings_critical",
        "study",
        sqlite_where=text("critical IS NOT NULL"),
        postgresql_where=text("critical IS NOT NULL"),
    ),
    Index("ix_study_findings_cohort", "state", "concept", "study", "repeats", "signed", "change", "side", "injury"),
    Index(
        "ix_study_findings_nodules",
        "study",
        "size_mm",
        "change",
        "state",
        sqlite_where=text("pulmonary_nodular = 1"),
        postgresql_where=text("pulmonary_nodular"),
    ),
)

# The brain injury summary: a row for each category that a head report mentions.
study_injuries = Table(
    "study_injuries",
    metadata,
    Column("study", Serial, primary_key=True),
    Column("injury", String, primary_key=True),
    Column("state", String, nullable=False),
    Column("signed", Boolean, nullable=False),
    Index("ix_study_injuries_cohort", "injury", "state", "study", "signed"),
)

study_recommendations = Table(
    "study_recommendations",
    metadata,
    Column("study", Serial, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("signed", Boolean, nullable=False),
    Column("recommendation_id", String, nullable=False),
    Column("confidence", Double, nullable=False),
    *(Column(name, Date) for name in ("due_from", "due_by")),
    *(Column(name, Double) for name in ("months_low", "months_high")),
    *(Column(name, String) for name in ("modality", "concepts", "finding_ids", "withheld")),
    *(Column(name, String) for name in ("words", "timing", "after", "condition")),
    Index("ix_study_recommendations_due", "due_by", "study", "position", "signed"),
)

study_scores = Table(
    "study_scores",
    metadata,
    Column("study", Serial, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("signed", Boolean, nullable=False),
    *(Column(name, String, nullable=False) for name in ("score_id", "system", "value")),
    Column("side", String),
)

# The triplets of a Chinese report, as a JSON array of arrays.
study_triplets = Table(
    "study_triplets",
    metadata,
    Column("study", Serial, primary_key=True, autoincrement=False),
    Column("body", LargeBinary, nullable=False),
)
