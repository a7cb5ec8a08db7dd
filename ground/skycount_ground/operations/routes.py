"""Every route under /api/v1, wing by wing."""

from skycount_ground.animals.classes.routes import router as classes
from skycount_ground.animals.decisions.routes import router as decisions
from skycount_ground.animals.maps.routes import router as maps
from skycount_ground.animals.records.routes import router as records
from skycount_ground.base.accounts.routes import router as accounts
from skycount_ground.base.events.routes import router as events
from skycount_ground.detection.teaching.routes import router as teaching
from skycount_ground.detection.verification.routes import router as verification
from skycount_ground.estimates.comparison.routes import router as comparison
from skycount_ground.estimates.plans.routes import router as plans
from skycount_ground.estimates.population.routes import router as population
from skycount_ground.estimates.programme.routes import router as programme
from skycount_ground.estimates.sampling.routes import router as sampling
from skycount_ground.estimates.trends.routes import router as trends
from skycount_ground.geometry.effort.routes import router as effort
from skycount_ground.geometry.joins.routes import router as joins
from skycount_ground.geometry.terrain.routes import router as terrain
from skycount_ground.intake.enrolment.routes import router as enrolment
from skycount_ground.intake.imports.routes import router as imports
from skycount_ground.intake.uploads.original_routes import router as originals
from skycount_ground.intake.uploads.routes import router as uploads
from skycount_ground.operations.deleting import router as deleting
from skycount_ground.publishing.details.routes import router as details
from skycount_ground.publishing.exports.routes import router as exports
from skycount_ground.publishing.programme.routes import router as programme_files
from skycount_ground.publishing.webhooks.routes import router as webhooks
from skycount_ground.review.queues.routes import router as queues
from skycount_ground.review.routes import counts_router as counts
from skycount_ground.review.routes import router as verdicts
from skycount_ground.review.samples.routes import router as samples
from skycount_ground.surveys.areas.routes import router as areas
from skycount_ground.surveys.flights.routes import router as flights
from skycount_ground.surveys.frames.routes import router as frames
from skycount_ground.surveys.routes import router as surveys
from skycount_ground.surveys.sites.routes import router as sites

ROUTERS = (
    accounts,
    events,
    areas,
    flights,
    frames,
    sites,
    surveys,
    enrolment,
    imports,
    originals,
    uploads,
    verification,
    teaching,
    effort,
    joins,
    terrain,
    counts,
    classes,
    decisions,
    maps,
    records,
    queues,
    samples,
    verdicts,
    comparison,
    plans,
    population,
    programme,
    sampling,
    trends,
    details,
    exports,
    programme_files,
    webhooks,
    deleting,
)
