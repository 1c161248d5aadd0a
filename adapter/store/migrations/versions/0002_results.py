"""The flat results, and the views for research."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_REPORT = """s.report_id, s.patient_key, s.patient_id, s.accession, s."procedure", s.modality, s.exam_time, s.exam_date,
    s.language, s.source, s.model, s.mappings"""
_FINDING = """f.finding_id, f.state, f.concept, f.site, f.organ, f.certainty, f.change, f.significance, f.side,
    f.acuity, f.texture, f.injury, f.pulmonary_nodular, f.size_mm, f.sizes_mm, f.prior_size_mm, f.confidence,
    f.snomed, f.radlex, f.phrase, f.withheld, f.critical"""
_INJURIES = """hemorrhage stroke hydrocephalus surgical_intervention herniation mass_effect midline_shift edema fluid
    lesion pneumocephalus vascular_malformation fracture density_high density_low density_mixed
    density_undifferentiated"""
_STATE = (
    "coalesce((SELECT state FROM study_injuries WHERE study = s.number AND injury = '{0}'), 'not_mentioned') AS {0}"
)
_VIEW = "CREATE VIEW research_{name} AS SELECT {columns} FROM studies s {rest}"


def upgrade() -> None:
    _studies()
    _findings()
    _follow_up()
    op.create_table(
        "study_injuries",
        *_required(_SERIAL, "study"),
        *_required(sa.String(), "injury state"),
        *_required(sa.Boolean(), "signed"),
        sa.PrimaryKeyConstraint("study", "injury", name=op.f("pk_study_injuries")),
    )
    op.create_index("ix_study_injuries_cohort", "study_injuries", ["injury", "state", "study", "signed"])
    states = ", ".join(map(_STATE.format, _INJURIES.split()))
    joined = "JOIN study_findings f ON f.study = s.number WHERE s.signed"
    op.execute(_VIEW.format(name="reports", columns=_REPORT, rest="WHERE s.signed"))
    op.execute(_VIEW.format(name="findings", columns=f"{_REPORT}, {_FINDING}", rest=joined))
    op.execute(_VIEW.format(name="brain_injuries", columns=f"{_REPORT}, {states}", rest="WHERE s.signed AND s.head"))


def _studies() -> None:
    op.create_table(
        "studies",
        *_required(_SERIAL, "number"),
        *_required(sa.Boolean(), "signed head"),
        *_optional(sa.Date(), "exam_date"),
        *_required(sa.String(), "modality source report_id procedure language model mappings"),
        *_optional(sa.String(), "patient_key patient_id accession exam_time"),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_studies")),
        sa.UniqueConstraint("report_id", name=op.f("uq_studies_report_id")),
    )
    for column in ("patient_key", "patient_id", "accession"):
        op.create_index(op.f(f"ix_studies_{column}"), "studies", [column])
    op.create_index(
        "ix_studies_cohort",
        "studies",
        ["exam_date", "number", "signed", "modality", "head", "source"],
        postgresql_ops={"exam_date": "NULLS FIRST"},
    )


def _findings() -> None:
    op.create_table(
        "study_findings",
        *_required(_SERIAL, "study"),
        *_required(sa.Integer(), "position"),
        *_required(sa.Boolean(), "repeats signed pulmonary_nodular"),
        *_required(sa.String(), "state change finding_id organ certainty significance"),
        *_required(sa.Double(), "confidence"),
        *_optional(sa.Double(), "size_mm prior_size_mm"),
        *_optional(sa.String(), "concept site side acuity texture injury sizes_mm snomed radlex phrase withheld"),
        *_optional(sa.String(), "critical"),
        sa.PrimaryKeyConstraint("study", "position", name=op.f("pk_study_findings")),
    )
    cohort = ["state", "concept", "study", "repeats", "signed", "change", "side", "injury"]
    op.create_index("ix_study_findings_cohort", "study_findings", cohort)
    nodules = ["study", "size_mm", "change", "state"]
    op.create_index(
        "ix_study_findings_nodules",
        "study_findings",
        nodules,
        sqlite_where=sa.text("pulmonary_nodular = 1"),
        postgresql_where=sa.text("pulmonary_nodular"),
    )


def _follow_up() -> None:
    op.create_index(
        "ix_study_findings_critical",
        "study_findings",
        ["study"],
        sqlite_where=sa.text("critical IS NOT NULL"),
        postgresql_where=sa.text("critical IS NOT NULL"),
    )
    op.create_table(
        "study_recommendations",
        *_listed("study_recommendations"),
        *_required(sa.Double(), "confidence"),
        *_optional(sa.Date(), "due_from due_by"),
        *_optional(sa.Double(), "months_low months_high"),
        *_required(sa.String(), "recommendation_id"),
        *_optional(sa.String(), "modality concepts finding_ids withheld words timing after condition"),
    )
    op.create_index("ix_study_recommendations_due", "study_recommendations", ["due_by", "study", "position", "signed"])
    scores = [*_required(sa.String(), "score_id system value"), *_optional(sa.String(), "side")]
    op.create_table("study_scores", *_listed("study_scores"), *scores)
    op.create_table(
        "study_triplets",
        sa.Column("study", _SERIAL, nullable=False, autoincrement=False),
        *_required(sa.LargeBinary(), "body"),
        sa.PrimaryKeyConstraint("study", name=op.f("pk_study_triplets")),
    )


def _listed(table: str) -> list[sa.schema.SchemaItem]:
    key = sa.PrimaryKeyConstraint("study", "position", name=op.f(f"pk_{table}"))
    return [*_required(_SERIAL, "study"), *_required(sa.Integer(), "position"), *_required(sa.Boolean(), "signed"), key]


def _required(kind: sa.types.TypeEngine[Any], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: sa.types.TypeEngine[Any], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]
