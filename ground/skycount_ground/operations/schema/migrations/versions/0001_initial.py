"""The first tables."""

# ruff: noqa
# fmt: off
import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table('accounts',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('folded_name', TEXT, nullable=False),
    sa.Column('role', sa.String(16), nullable=False),
    sa.Column('password_hash', TEXT, nullable=True),
    sa.Column('disabled', sa.Boolean(), nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_accounts')),
    sa.UniqueConstraint('folded_name', name=op.f('uq_accounts_folded_name'))
    )
    op.create_table('identity',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('certificate_pem', TEXT, nullable=False),
    sa.Column('key_pem', TEXT, nullable=False),
    sa.Column('address', TEXT, nullable=True),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_identity'))
    )
    op.create_table('models',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('file', TEXT, nullable=False),
    sa.Column('info', sa.JSON(none_as_null=True), nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_models'))
    )
    op.create_table('sign_in_attempts',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('name_hash', TEXT, nullable=False),
    sa.Column('address', TEXT, nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_sign_in_attempts'))
    )
    op.create_table('webhooks',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('url', TEXT, nullable=False),
    sa.Column('secret', TEXT, nullable=False),
    sa.Column('species', sa.JSON(none_as_null=True), nullable=False),
    sa.Column('confirmed_only', sa.Boolean(), nullable=False),
    sa.Column('exact_positions', sa.Boolean(), nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.Column('message_id', TEXT, nullable=True),
    sa.Column('message', TEXT, nullable=True),
    sa.Column('due_at', sa.DateTime(), nullable=False),
    sa.Column('failures', sa.Integer(), nullable=False),
    sa.Column('error', TEXT, nullable=True),
    sa.Column('delivered_at', sa.DateTime(), nullable=True),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_webhooks'))
    )
    op.create_table('announced_sightings',
    sa.Column('webhook_id', TEXT, nullable=False),
    sa.Column('sighting_id', TEXT, nullable=False),
    sa.ForeignKeyConstraint(['webhook_id'], ['webhooks.id'], name=op.f('fk_announced_sightings_webhook_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('webhook_id', 'sighting_id', name=op.f('pk_announced_sightings'))
    )
    op.create_table('surveys',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('kind', sa.String(16), nullable=False),
    sa.Column('species', sa.JSON(none_as_null=True), nullable=False),
    sa.Column('model_id', TEXT, nullable=True),
    sa.Column('terrain', TEXT, nullable=True),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.Column('finalised_at', sa.DateTime(), nullable=True),
    sa.Column('revision', sa.BigInteger(), nullable=False),
    sa.Column('linked_revision', sa.BigInteger(), nullable=False),
    sa.Column('link_claim', TEXT, nullable=True),
    sa.Column('link_after', sa.DateTime(), nullable=True),
    sa.Column('link_error', TEXT, nullable=True),
    sa.ForeignKeyConstraint(['model_id'], ['models.id'], name=op.f('fk_surveys_model_id')),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_surveys'))
    )
    op.create_table('tokens',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('account_id', TEXT, nullable=False),
    sa.Column('kind', sa.String(16), nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('role', sa.String(16), nullable=False),
    sa.Column('token_hash', TEXT, nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.Column('expires_at', sa.DateTime(), nullable=True),
    sa.ForeignKeyConstraint(['account_id'], ['accounts.id'], name=op.f('fk_tokens_account_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_tokens')),
    sa.UniqueConstraint('token_hash', name=op.f('uq_tokens_token_hash'))
    )
    op.create_index(op.f('ix_tokens_account_id'), 'tokens', ['account_id'], unique=False)
    op.create_table('animals',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('sighting_id', TEXT, nullable=False),
    sa.Column('frame_id', TEXT, nullable=False),
    sa.Column('flight_id', TEXT, nullable=False),
    sa.Column('time', sa.DateTime(), nullable=True),
    sa.Column('lat', sa.Double(), nullable=True),
    sa.Column('lon', sa.Double(), nullable=True),
    sa.Column('length_m', sa.Double(), nullable=True),
    sa.Column('views', sa.Integer(), nullable=False),
    sa.Column('score', sa.Double(), nullable=False),
    sa.Column('machine_species', TEXT, nullable=False),
    sa.Column('machine_counted', sa.Boolean(), nullable=False),
    sa.Column('species', TEXT, nullable=False),
    sa.Column('counted', sa.Boolean(), nullable=False),
    sa.Column('status', sa.String(16), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_animals_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_animals'))
    )
    op.create_index('ix_animals_by_score', 'animals', ['survey_id', 'score', 'id', 'status', 'counted', 'species', 'flight_id', 'time', 'lat', 'lon'], unique=False)
    op.create_index('ix_animals_filtered', 'animals', ['survey_id', 'status', 'counted', 'species', 'flight_id', 'time', 'lat', 'lon'], unique=False)
    op.create_index(op.f('ix_animals_survey_id_id'), 'animals', ['survey_id', 'id'], unique=False)
    op.create_index(op.f('ix_animals_survey_id_status_counted_species_id'), 'animals', ['survey_id', 'status', 'counted', 'species', 'id'], unique=False)
    op.create_table('areas',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('shapes', sa.JSON(none_as_null=True), nullable=False),
    sa.Column('set_at', sa.DateTime(), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_areas_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', name=op.f('pk_areas'))
    )
    op.create_table('availabilities',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('species', TEXT, nullable=False),
    sa.Column('share', sa.Double(), nullable=False),
    sa.Column('se', sa.Double(), nullable=False),
    sa.Column('source', TEXT, nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_availabilities_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', 'species', name=op.f('pk_availabilities'))
    )
    op.create_table('devices',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('token_hash', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=True),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.Column('revoked_at', sa.DateTime(), nullable=True),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_devices_survey_id'), ondelete='SET NULL'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_devices')),
    sa.UniqueConstraint('token_hash', name=op.f('uq_devices_token_hash'))
    )
    op.create_table('draw_rounds',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('number', sa.Integer(), nullable=False),
    sa.Column('series', sa.Integer(), nullable=False),
    sa.Column('frozen', sa.LargeBinary(), nullable=True),
    sa.Column('operator', TEXT, nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_draw_rounds_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', 'number', name=op.f('pk_draw_rounds'))
    )
    op.create_table('drawn_units',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('position', sa.Integer(), nullable=False),
    sa.Column('series', sa.Integer(), nullable=False),
    sa.Column('round', sa.Integer(), nullable=False),
    sa.Column('unit', sa.Integer(), nullable=False),
    sa.Column('kind', sa.Integer(), nullable=False),
    sa.Column('subject_id', TEXT, nullable=False),
    sa.Column('probability', sa.Double(), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_drawn_units_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', 'position', name=op.f('pk_drawn_units'))
    )
    op.create_index(op.f('ix_drawn_units_survey_id_series_position'), 'drawn_units', ['survey_id', 'series', 'position'], unique=False)
    op.create_table('final_estimates',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('estimate', sa.JSON(none_as_null=True), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_final_estimates_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', name=op.f('pk_final_estimates'))
    )
    op.create_table('leases',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('stage', TEXT, nullable=False),
    sa.Column('subject_id', TEXT, nullable=False),
    sa.Column('desk', TEXT, nullable=False),
    sa.Column('until', sa.DateTime(), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_leases_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', 'stage', 'subject_id', name=op.f('pk_leases'))
    )
    op.create_table('link_decisions',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('kind', sa.String(16), nullable=False),
    sa.Column('operator', TEXT, nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.Column('undone_at', sa.DateTime(), nullable=True),
    sa.Column('undone_by', TEXT, nullable=True),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_link_decisions_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_link_decisions'))
    )
    op.create_index(op.f('ix_link_decisions_survey_id'), 'link_decisions', ['survey_id'], unique=False)
    op.create_table('review_requests',
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('operator', TEXT, nullable=False),
    sa.Column('key', TEXT, nullable=False),
    sa.Column('digest', TEXT, nullable=False),
    sa.Column('review_ids', sa.JSON(none_as_null=True), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_review_requests_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('survey_id', 'operator', 'key', name=op.f('pk_review_requests'))
    )
    op.create_table('uploads',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('state', sa.String(16), nullable=False),
    sa.Column('files', sa.Integer(), nullable=False),
    sa.Column('size_bytes', sa.BigInteger(), nullable=False),
    sa.Column('frames', sa.Integer(), nullable=False),
    sa.Column('total_frames', sa.Integer(), nullable=True),
    sa.Column('notes', sa.JSON(none_as_null=True), nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_uploads_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_uploads'))
    )
    op.create_index(op.f('ix_uploads_survey_id'), 'uploads', ['survey_id'], unique=False)
    op.create_table('flights',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('edge_id', TEXT, nullable=False),
    sa.Column('device_id', TEXT, nullable=True),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('screener', TEXT, nullable=False),
    sa.Column('opened_at', sa.DateTime(), nullable=False),
    sa.Column('closed_at', sa.DateTime(), nullable=True),
    sa.Column('widening', sa.Integer(), nullable=False),
    sa.Column('link_bytes', sa.BigInteger(), nullable=False),
    sa.Column('heard_at', sa.DateTime(), nullable=True),
    sa.Column('heartbeat', sa.JSON(none_as_null=True), nullable=True),
    sa.ForeignKeyConstraint(['device_id'], ['devices.id'], name=op.f('fk_flights_device_id'), ondelete='SET NULL'),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_flights_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_flights'))
    )
    op.create_index(op.f('ix_flights_edge_id'), 'flights', ['edge_id'], unique=False)
    op.create_index(op.f('ix_flights_survey_id'), 'flights', ['survey_id'], unique=False)
    op.create_table('frames',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('flight_id', TEXT, nullable=False),
    sa.Column('content_id', TEXT, nullable=False),
    sa.Column('name', TEXT, nullable=False),
    sa.Column('time', sa.DateTime(), nullable=True),
    sa.Column('gap', TEXT, nullable=True),
    sa.Column('lat', sa.Double(), nullable=True),
    sa.Column('lon', sa.Double(), nullable=True),
    sa.Column('height_m', sa.Double(), nullable=True),
    sa.Column('yaw_deg', sa.Double(), nullable=True),
    sa.Column('pitch_deg', sa.Double(), nullable=True),
    sa.Column('roll_deg', sa.Double(), nullable=True),
    sa.Column('above_ground', sa.Boolean(), nullable=False),
    sa.Column('width_px', sa.Integer(), nullable=True),
    sa.Column('height_px', sa.Integer(), nullable=True),
    sa.Column('focal_px', sa.Double(), nullable=True),
    sa.Column('camera_name', TEXT, nullable=False),
    sa.Column('screened_cm_per_px', sa.Double(), nullable=True),
    sa.Column('widening', sa.Integer(), nullable=False),
    sa.Column('overview', TEXT, nullable=True),
    sa.Column('whole_wanted', sa.Boolean(), nullable=False),
    sa.Column('footprint', sa.JSON(none_as_null=True), nullable=True),
    sa.Column('cm_per_px', sa.Double(), nullable=True),
    sa.ForeignKeyConstraint(['flight_id'], ['flights.id'], name=op.f('fk_frames_flight_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_frames_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_frames'))
    )
    op.create_index(op.f('ix_frames_content_id'), 'frames', ['content_id'], unique=False)
    op.create_index(op.f('ix_frames_flight_id_name'), 'frames', ['flight_id', 'name'], unique=False)
    op.create_index(op.f('ix_frames_flight_id_whole_wanted'), 'frames', ['flight_id', 'whole_wanted'], unique=False)
    op.create_index(op.f('ix_frames_survey_id_name_id'), 'frames', ['survey_id', 'name', 'id'], unique=False)
    op.create_table('take_offs',
    sa.Column('flight_id', TEXT, nullable=False),
    sa.Column('lat', sa.Double(), nullable=False),
    sa.Column('lon', sa.Double(), nullable=False),
    sa.ForeignKeyConstraint(['flight_id'], ['flights.id'], name=op.f('fk_take_offs_flight_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('flight_id', name=op.f('pk_take_offs'))
    )
    op.create_table('registrations',
    sa.Column('first_id', TEXT, nullable=False),
    sa.Column('second_id', TEXT, nullable=False),
    sa.Column('inputs', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('ties', sa.LargeBinary(), nullable=False),
    sa.ForeignKeyConstraint(['first_id'], ['frames.id'], name=op.f('fk_registrations_first_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['second_id'], ['frames.id'], name=op.f('fk_registrations_second_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_registrations_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('first_id', 'second_id', 'inputs', name=op.f('pk_registrations'))
    )
    op.create_index(op.f('ix_registrations_second_id'), 'registrations', ['second_id'], unique=False)
    op.create_index(op.f('ix_registrations_survey_id'), 'registrations', ['survey_id'], unique=False)
    op.create_table('sightings',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('frame_id', TEXT, nullable=False),
    sa.Column('animal_id', TEXT, nullable=True),
    sa.Column('x1', sa.Double(), nullable=False),
    sa.Column('y1', sa.Double(), nullable=False),
    sa.Column('x2', sa.Double(), nullable=False),
    sa.Column('y2', sa.Double(), nullable=False),
    sa.Column('species', TEXT, nullable=False),
    sa.Column('score', sa.Double(), nullable=False),
    sa.Column('appearance', sa.LargeBinary(), nullable=True),
    sa.Column('by_operator', sa.Boolean(), nullable=False),
    sa.Column('pinned', sa.Boolean(), nullable=False),
    sa.ForeignKeyConstraint(['frame_id'], ['frames.id'], name=op.f('fk_sightings_frame_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_sightings_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_sightings'))
    )
    op.create_index(op.f('ix_sightings_animal_id'), 'sightings', ['animal_id'], unique=False)
    op.create_index(op.f('ix_sightings_frame_id'), 'sightings', ['frame_id'], unique=False)
    op.create_index(op.f('ix_sightings_survey_id_id'), 'sightings', ['survey_id', 'id'], unique=False)
    op.create_table('windows',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('frame_id', TEXT, nullable=False),
    sa.Column('kind', sa.String(16), nullable=False),
    sa.Column('x1', sa.Integer(), nullable=False),
    sa.Column('y1', sa.Integer(), nullable=False),
    sa.Column('x2', sa.Integer(), nullable=False),
    sa.Column('y2', sa.Integer(), nullable=False),
    sa.Column('context_x1', sa.Integer(), nullable=False),
    sa.Column('context_y1', sa.Integer(), nullable=False),
    sa.Column('context_x2', sa.Integer(), nullable=False),
    sa.Column('context_y2', sa.Integer(), nullable=False),
    sa.Column('score', sa.Double(), nullable=False),
    sa.Column('probability', sa.Double(), nullable=False),
    sa.Column('picture', TEXT, nullable=True),
    sa.Column('state', sa.String(16), nullable=False),
    sa.Column('bulk', sa.Boolean(), nullable=False),
    sa.Column('queued_at', sa.DateTime(), nullable=True),
    sa.Column('claim', TEXT, nullable=True),
    sa.Column('claimed_until', sa.DateTime(), nullable=True),
    sa.Column('attempts', sa.Integer(), nullable=False),
    sa.Column('error', TEXT, nullable=True),
    sa.Column('boxes', sa.JSON(none_as_null=True), nullable=True),
    sa.ForeignKeyConstraint(['frame_id'], ['frames.id'], name=op.f('fk_windows_frame_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_windows_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_windows'))
    )
    op.create_index('ix_windows_by_kind', 'windows', ['survey_id', 'kind', 'id'], unique=False)
    op.create_index(op.f('ix_windows_frame_id_state'), 'windows', ['frame_id', 'state'], unique=False)
    op.create_index(op.f('ix_windows_state_bulk_queued_at'), 'windows', ['state', 'bulk', 'queued_at'], unique=False)
    op.create_index(op.f('ix_windows_survey_id_id'), 'windows', ['survey_id', 'id'], unique=False)
    op.create_index(op.f('ix_windows_survey_id_state_id'), 'windows', ['survey_id', 'state', 'id'], unique=False)
    op.create_table('link_pins',
    sa.Column('decision_id', TEXT, nullable=False),
    sa.Column('sighting_id', TEXT, nullable=False),
    sa.Column('part', sa.Integer(), nullable=False),
    sa.ForeignKeyConstraint(['decision_id'], ['link_decisions.id'], name=op.f('fk_link_pins_decision_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['sighting_id'], ['sightings.id'], name=op.f('fk_link_pins_sighting_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('decision_id', 'sighting_id', name=op.f('pk_link_pins'))
    )
    op.create_index(op.f('ix_link_pins_sighting_id'), 'link_pins', ['sighting_id'], unique=False)
    op.create_table('looks',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('window_id', TEXT, nullable=False),
    sa.Column('operator', TEXT, nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.Column('undone_at', sa.DateTime(), nullable=True),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_looks_survey_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['window_id'], ['windows.id'], name=op.f('fk_looks_window_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_looks'))
    )
    op.create_index(op.f('ix_looks_survey_id'), 'looks', ['survey_id'], unique=False)
    op.create_index(op.f('ix_looks_window_id'), 'looks', ['window_id'], unique=False)
    op.create_table('reviews',
    sa.Column('id', TEXT, nullable=False),
    sa.Column('survey_id', TEXT, nullable=False),
    sa.Column('verdict', sa.String(16), nullable=False),
    sa.Column('sighting_id', TEXT, nullable=False),
    sa.Column('species', TEXT, nullable=True),
    sa.Column('animal_sighting_ids', sa.JSON(none_as_null=True), nullable=False),
    sa.Column('undoes_id', TEXT, nullable=True),
    sa.Column('blind', sa.Boolean(), nullable=False),
    sa.Column('seen', sa.Boolean(), nullable=False),
    sa.Column('operator', TEXT, nullable=False),
    sa.Column('created_at', sa.DateTime(), nullable=False),
    sa.ForeignKeyConstraint(['sighting_id'], ['sightings.id'], name=op.f('fk_reviews_sighting_id'), ondelete='CASCADE'),
    sa.ForeignKeyConstraint(['survey_id'], ['surveys.id'], name=op.f('fk_reviews_survey_id'), ondelete='CASCADE'),
    sa.PrimaryKeyConstraint('id', name=op.f('pk_reviews')),
    sa.UniqueConstraint('undoes_id', name=op.f('uq_reviews_undoes_id'))
    )
    op.create_index(op.f('ix_reviews_sighting_id'), 'reviews', ['sighting_id'], unique=False)
    op.create_index(op.f('ix_reviews_survey_id_id'), 'reviews', ['survey_id', 'id'], unique=False)
