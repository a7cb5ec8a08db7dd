import { useState } from "preact/hooks";
import { moment, names, sentence } from "../parts/format";
import { Field, Form, Secret } from "../parts/forms";
import { Card, Table } from "../parts/layout";
import { attempt } from "../parts/notices";
import { call } from "../station/api";
import { useList } from "../station/resource";
import type { CreatedWebhook as Created, WebhookView as Webhook } from "../station/types";

export function WebhooksCard() {
  const webhooks = useList<Webhook>("/webhooks", { everyMs: 10_000 }).data ?? [];
  const [created, setCreated] = useState<Created>();
  const create = async ({ url, species, confirmed, exact }: Record<string, string>) =>
    setCreated(
      await call("POST", "/webhooks", {
        url,
        species: names(species),
        confirmed_only: !!confirmed,
        exact_positions: !!exact,
      }),
    );
  return (
    <Card
      title="Webhooks"
      wide
      note="Each new animal of the chosen species is posted to the address, in a signed message."
    >
      <Form clears action="Add the webhook" onSubmit={create}>
        <Field label="Address">
          <input name="url" type="url" required placeholder="https://" />
        </Field>
        <Field label="Species, with commas between">
          <input name="species" placeholder="All" />
        </Field>
        <label class="check">
          <input name="confirmed" type="checkbox" /> Once confirmed
        </label>
        <label class="check">
          <input name="exact" type="checkbox" /> Exact positions
        </label>
      </Form>
      {created && (
        <Secret label="The receiver checks signatures with this. It is shown only once." text={created.secret} />
      )}
      {!!created?.unknown_species.length && (
        <p class="fault">No survey has {created.unknown_species.join(" or ")} yet. Check the spelling.</p>
      )}
      <Table
        columns={["Address", "Species", "Latest", ""]}
        rows={webhooks.map(({ id, url, species, delivered_at, error }) => [
          url,
          species.join(", ") || "All",
          error
            ? `${sentence(error)} It will be tried again.`
            : delivered_at
              ? `Delivered ${moment(delivered_at)}`
              : "Nothing yet",
          <button
            class="danger"
            onClick={() => confirm(`Remove ${url}?`) && attempt(() => call("DELETE", `/webhooks/${id}`))}
          >
            Remove
          </button>,
        ])}
      />
    </Card>
  );
}
