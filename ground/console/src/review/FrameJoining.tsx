// Two neighbouring frames that registration could not join, side by side, for an operator to join by clicking.
import { useState } from "preact/hooks";
import { plural } from "../parts/format";
import { Waiting } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { ALL_TOPICS, useResource } from "../station/resource";
import type { Box, Breaks, BreakView, JoinedFrame, JoinView } from "../station/types";
import { useSurvey } from "../surveys/context";
import { FrameView } from "./FrameView";

const LEAST_SPOTS = 2;

type Spot = [number, number];
const joinPath = ({ first, second }: BreakView | JoinView) => `/frames/${first.id}/joins/${second.id}`;

export function FrameJoining() {
  const listed = useResource<Breaks>(`${useSurvey().path}/breaks`, { topics: ALL_TOPICS });
  const [chosen, choose] = useState<string>();
  if (!listed.data) return <Waiting on={listed} />;
  const { breaks, joins } = listed.data;
  // The pair that is being worked on stays, though the list may be put in a new order meanwhile.
  const shown = breaks.find((one) => joinPath(one) === chosen) ?? breaks.at(0);
  const next = shown && breaks[(breaks.indexOf(shown) + 1) % breaks.length];
  return (
    <>
      {shown ? (
        <Joining
          key={joinPath(shown)}
          pair={shown}
          onBegin={() => choose(joinPath(shown))}
          onSkip={next === shown ? undefined : () => choose(joinPath(next!))}
        />
      ) : (
        <div class="hint">
          <p>There are no breaks between frames.</p>
        </div>
      )}
      {joins.length > 0 && (
        <details class="joins-made" open={!shown}>
          <summary>{plural(joins.length, "pair")} dealt with</summary>
          {joins.map((one) => (
            <p key={joinPath(one)}>
              {one.operator} {one.overlap ? "joined" : "found no animal in both of"} {one.first.name} and{" "}
              {one.second.name} <button onClick={() => attempt(() => call("DELETE", joinPath(one)))}>Undo</button>
            </p>
          ))}
        </details>
      )}
    </>
  );
}

function Joining({ pair, onBegin, onSkip }: { pair: BreakView; onBegin: () => void; onSkip?: () => void }) {
  const [clicks, setClicks] = useState<{ frame: JoinedFrame["id"]; at: Spot }[]>([]);
  const frames = [pair.first, pair.second];
  const [firsts, seconds] = frames.map(({ id }) => clicks.filter(({ frame }) => frame === id).map(({ at }) => at));
  const isReady = firsts.length >= LEAST_SPOTS && firsts.length === seconds.length;
  const send = (points_px: number[][]) => attempt(() => call("PUT", joinPath(pair), { points_px }));

  function click(frame: string, [x1, y1, x2, y2]: Box) {
    onBegin();
    setClicks([...clicks, { frame, at: [(x1 + x2) / 2, (y1 + y2) / 2] }]);
  }

  return (
    <>
      <div class="hint">
        <p>
          Up to {plural(pair.animals, "animal")} may be counted in both of these frames. Click an animal or a spot in
          one, and then the same in the other. Two will do; three or four, far apart, are better.
        </p>
      </div>
      <div class="stage joining">
        {frames.map((frame, side) => (
          <figure key={frame.id} aria-label={frame.name}>
            <figcaption class="note">{frame.name}</figcaption>
            <FrameView
              frameId={frame.id}
              area={[0, 0, frame.width_px, frame.height_px]}
              cmPerPx={null}
              marks={[]}
              labels={[firsts, seconds][side].map(([x, y], n) => [[x, y, x, y], String(n + 1)])}
              adding={{ sidePx: 4, onAdd: (box) => click(frame.id, box) }}
            />
          </figure>
        ))}
      </div>
      <div class="action-bar">
        <button disabled={!clicks.length} onClick={() => setClicks(clicks.slice(0, -1))}>
          Take back a click
        </button>
        <button disabled={!onSkip} onClick={onSkip}>
          Skip
        </button>
        <button onClick={() => send([])}>No animal is in both</button>
        <button class="primary" disabled={!isReady} onClick={() => send(firsts.map((at, n) => [...at, ...seconds[n]]))}>
          Join
        </button>
      </div>
    </>
  );
}
