import { useEffect, useState } from "preact/hooks";
import { bytes, duration, moment, rough, whole } from "../parts/format";
import { Badge, Card, Facts } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import type { Flight } from "../station/types";
import { useSurvey } from "../surveys/context";

const SILENT_S = 15;
const SENDING = ["Likely animals", "Fainter ones too", "Whole frames"];

/** Counted from when this page saw `heard_at` change, if it has, since a tablet's clock may differ from the station's. */
function useSilence(flight: Flight) {
  const [first] = useState(flight.heard_at);
  const [heardMs, setHeardMs] = useState(first ? Date.parse(first) : Date.now());
  const [, tick] = useState({});
  useEffect(() => void (flight.heard_at !== first && setHeardMs(Date.now())), [flight.heard_at]);
  useEffect(() => {
    const timer = flight.closed_at ? undefined : setInterval(() => tick({}), 1000);
    return () => clearInterval(timer);
  }, [flight.closed_at]);
  return (Date.now() - heardMs) / 1000;
}

export function FlightCard({ flight }: { flight: Flight }) {
  const { mayChange } = useSurvey();
  const silenceS = useSilence(flight);
  const isOpen = !flight.closed_at;
  const isSilent = silenceS > SILENT_S;
  const beat = isOpen ? flight.heartbeat : null;
  const change = (body: object) => attempt(() => call("PATCH", `/flights/${flight.id}`, body));
  const badge = !isOpen ? (
    <Badge kind="">{flight.is_mosaic ? "Read" : "Closed"}</Badge>
  ) : isSilent ? (
    <Badge kind="rejected">Silent for {duration(silenceS)}</Badge>
  ) : beat?.waits_for_verifier ? (
    <Badge kind="confirmed">Waiting for the verifier</Badge>
  ) : (
    <Badge kind="confirmed">Link up</Badge>
  );
  return (
    <Card title={flight.is_mosaic ? "Orthomosaic" : "Flight"} note={flight.name} beside={badge}>
      <Facts
        of={[
          [flight.time_is_utc ? "Flown, UTC" : "Flown, camera time", flight.flown_at && moment(flight.flown_at, "UTC")],
          [flight.is_mosaic ? "Pieces" : "Frames", whole(flight.frames)],
          ["Received", !flight.is_mosaic && bytes(flight.link_bytes)],
          ["Waiting on board", beat?.backlog_bytes != null && bytes(beat.backlog_bytes)],
          ["Behind by", beat?.backlog_s != null && duration(beat.backlog_s)],
          ["Screening", beat?.frames_per_s != null && `${rough(beat.frames_per_s)} frames/s`],
          ["Height", beat?.height_m != null && `${whole(beat.height_m)} m`],
          ["Free disk", beat?.disk_free_bytes != null && bytes(beat.disk_free_bytes)],
          ["Temperature", beat?.temperature_c != null && `${whole(beat.temperature_c)} °C`],
          ["Sending", isOpen && SENDING[flight.widening]],
        ]}
      />
      {isOpen && mayChange && (
        <div class="row">
          {flight.widening < SENDING.length - 1 && (
            <button onClick={() => change({ widening: flight.widening + 1 })}>Ask for more</button>
          )}
          {isSilent && (
            <button
              onClick={() => confirm("Close it only if the aircraft will send no more.") && change({ closed: true })}
            >
              Close the flight
            </button>
          )}
        </div>
      )}
    </Card>
  );
}
