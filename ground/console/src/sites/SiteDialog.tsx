import { Field, FilePicker, Form, Select } from "../parts/forms";
import { Dialog } from "../parts/layout";
import { attempt } from "../parts/notices";
import { SeriesChart, siteSeries, Verdict } from "../programme/series";
import { call } from "../station/api";
import { useMayOperate } from "../station/session";
import type { Programme, SiteView } from "../station/types";

export function SiteDialog({
  programme,
  site,
  onClose,
}: {
  programme: Programme;
  site: SiteView;
  onClose: () => void;
}) {
  const path = `/sites/${site.id}`;
  const series = programme.trend.sites.find((one) => one.site === site.id);
  const others = programme.sites.filter(({ id }) => id !== site.id);

  async function merge({ into_id }: Record<string, string>) {
    const into = others.find(({ id }) => id === into_id);
    if (!into) throw new Error("choose the site to merge it into");
    const moved = `All the surveys and past totals of ${site.name} become those of ${into.name}, for good.`;
    if (confirm(`${moved} Their counts of one season are then repeat visits to one place, and are not added together.`))
      await call("POST", `${path}/merge`, { into_id });
  }

  return (
    <Dialog title={site.name} onClose={onClose}>
      <div class="columns site">
        <div class="stack">
          {series?.slope ? (
            <Verdict slope={series.slope} />
          ) : (
            <p class="note">Its counts give no trend of their own yet.</p>
          )}
          {series && <SeriesChart programme={programme} series={siteSeries(programme, series)} />}
        </div>
        {useMayOperate() && (
          <div class="stack">
            <Form action="Rename" onSubmit={(values) => call("PATCH", path, values)}>
              <Field label="Name">
                <input name="name" required maxLength={200} defaultValue={site.name} />
              </Field>
            </Form>
            {others.length > 0 && (
              <Form action="Merge" onSubmit={merge}>
                <Field label="It is the same place as">
                  <Select name="into_id" options={[["", ""], ...others.map(({ id, name }) => [id, name])]} />
                </Field>
              </Form>
            )}
            <div class="row">
              <FilePicker
                label={site.has_area ? "Replace its area" : "Upload its area"}
                onPick={([file]) => attempt(() => call("PUT", `${path}/area`, file))}
              />
              {site.has_area && (
                <button
                  onClick={() =>
                    confirm("Its open surveys lose it too.") && attempt(() => call("DELETE", `${path}/area`))
                  }
                >
                  Remove its area
                </button>
              )}
            </div>
            <p class="note">Its open and future surveys take its area and strata, unless they have their own.</p>
          </div>
        )}
      </div>
    </Dialog>
  );
}
