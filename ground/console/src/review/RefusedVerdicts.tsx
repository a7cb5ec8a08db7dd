// Verdicts that the station did not record, each beside the reason, for the operator to settle.
import { useLayoutEffect } from "preact/hooks";
import { plural, sentence } from "../parts/format";
import { Dialog, Waiting } from "../parts/layout";
import { cropUrl } from "../station/api";
import { post, refused, send, verdictsIn, type Refused } from "../station/outbox";
import { ANIMAL_TOPICS, useResource } from "../station/resource";
import { Store } from "../station/store";
import type { AnimalDetail } from "../station/types";
import { History, shownOf, verdictText } from "./History";

const SHOWN_AT_ONCE = 12;

const amountIn = (parcels: Refused[]) => parcels.reduce((sum, parcel) => sum + verdictsIn(parcel), 0);

const titleOf = (parcels: Refused[]) => `${plural(amountIn(parcels), "verdict")} not recorded`;
const isOpen = new Store(false);

export function RefusedNotice() {
  const all = refused.use();
  useLayoutEffect(() => void (all.length || isOpen.set(false)), [all.length]);
  return all.length ? (
    <p>
      <span>{titleOf(all)}.</span>
      <button onClick={() => isOpen.set(true)}>See why</button>
    </p>
  ) : null;
}

export function RefusedDialog() {
  const all = refused.use();
  if (!isOpen.use()) return null;
  const stale = all.filter(({ reason }) => !reason);
  return (
    <Dialog title={titleOf(all)} onClose={() => isOpen.set(false)}>
      {[...new Set(all.flatMap(({ reason }) => reason ?? []))].map((reason) => (
        <Barred key={reason} reason={reason} parcels={all.filter((one) => one.reason === reason)} />
      ))}
      {stale.length > 0 && <p>These animals were judged or merged after you were shown them.</p>}
      <ul class="disputes">
        {stale.slice(0, SHOWN_AT_ONCE).map((parcel) => (
          <Dispute key={parcel.key} parcel={parcel} />
        ))}
      </ul>
    </Dialog>
  );
}

function Barred({ reason, parcels }: { reason: string; parcels: Refused[] }) {
  const verdicts = plural(amountIn(parcels), "verdict");
  const discard = () => confirm(`Discard ${verdicts} for good?`) && parcels.forEach(({ key }) => refused.remove(key));
  return (
    <div class="row">
      <p class="spacer">
        {sentence(reason)} This browser keeps {verdicts}.
      </p>
      <button onClick={() => parcels.forEach(send)}>Send again</button>
      <button class="danger" onClick={discard}>
        Discard
      </button>
    </div>
  );
}

function Dispute({ parcel }: { parcel: Refused }) {
  const [opinion] = "opinions" in parcel ? parcel.opinions : [];
  const animal = useResource<AnimalDetail>(`/animals/${opinion.sighting_id}`, { topics: ANIMAL_TOPICS });
  const isMerged = animal.data?.sightings.some(({ id }) => opinion.shown?.apart_from?.includes(id));

  function insist() {
    post(parcel.surveyId, { opinions: [{ ...opinion, shown: shownOf(animal.data!) }] });
    refused.remove(parcel.key);
  }

  return (
    <li>
      <span class="crop">{animal.data && <img src={cropUrl(opinion.sighting_id!)} alt="The animal" />}</span>
      <div class="stack">
        <p>
          Yours: <strong>{verdictText(opinion)}</strong>
        </p>
        {isMerged && <p>It has been merged with its neighbour, so rejecting it would reject both.</p>}
        {animal.data ? <History reviews={animal.data.reviews} /> : <Waiting on={animal} />}
        <div class="row">
          <button onClick={() => refused.remove(parcel.key)}>Leave it as it is</button>
          {animal.data && <button onClick={insist}>Use mine</button>}
        </div>
      </div>
    </li>
  );
}
