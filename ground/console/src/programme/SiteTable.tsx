import { useLayoutEffect, useRef } from "preact/hooks";
import { plural } from "../parts/format";
import { Card } from "../parts/layout";
import type { Programme, SiteSeries, Slope } from "../station/types";
import { direction, seasonName, slopeSpan, yearly } from "./wording";

// One formatter for thousands of cells: `toLocaleString` makes another each time. It rounds as the report does.
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" } as object).format;

export function SiteTable({ programme, onOpen }: { programme: Programme; onOpen: (siteId: string) => void }) {
  const { trend, sites, first_month, months } = programme;
  const series = new Map(trend.sites.map((one) => [one.site, one]));
  const newest = trend.methods[trend.methods.length - 1];
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void (scroller.current!.scrollLeft = 1e6), [trend.years.length]);

  function cell(site: SiteSeries | undefined, n: number) {
    const count = site?.counts[n];
    if (!site || count == null) return <td />;
    if (!site.visits[n])
      return <td class="filled" title="Not counted: filled in by the model">{`(${whole(count)})`}</td>;
    const about = `${plural(site.visits[n], "visit")} by ${site.methods[n]}; ${whole(site.lows[n]!)} to ${whole(site.highs[n]!)}`;
    const kind = site.provisional[n] ? "unreviewed" : site.methods[n] === newest ? undefined : "older";
    return (
      <td class={kind} title={site.provisional[n] ? `Provisional. ${about}` : about}>
        {whole(count)}
      </td>
    );
  }

  return (
    <Card
      title="Sites by years"
      wide
      beside={
        <p class="note meanings">
          <span class="filled">(Filled in)</span>
          {trend.sites.some((one) => one.provisional.includes(true)) && <span class="unreviewed">Provisional</span>}
          {trend.methods.length > 1 && <span class="older">By {trend.methods.slice(0, -1).join(", ")}</span>}
        </p>
      }
    >
      <div class="table site-years" tabIndex={0} ref={scroller}>
        <table>
          <thead>
            <tr>
              <th scope="col">Site</th>
              {trend.years.map((year) => (
                <th scope="col">{seasonName(year, first_month, months)}</th>
              ))}
              <th scope="col">Trend a year</th>
            </tr>
          </thead>
          <tbody>
            {sites.map(({ id, name }) => (
              <tr key={id}>
                <th scope="row">
                  <button onClick={() => onOpen(id)}>{name}</button>
                </th>
                {trend.years.map((_, n) => cell(series.get(id), n))}
                <SlopeCell slope={series.get(id)?.slope} />
              </tr>
            ))}
          </tbody>
          {trend.totals.length > 0 && (
            <tfoot>
              <tr>
                <th scope="row">Total</th>
                {trend.totals.map(({ total, counted, sites }) => (
                  <td title={`${whole(counted)} counted at ${plural(sites, "site")}`}>{whole(total)}</td>
                ))}
                <SlopeCell slope={trend.slope_within_methods ?? trend.slope} />
              </tr>
            </tfoot>
          )}
        </table>
      </div>
    </Card>
  );
}

const SlopeCell = ({ slope }: { slope?: Slope | null }) => (
  <td class={direction(slope)}>
    {slope ? yearly(slope.rate) : "–"} {slope && <small>({slopeSpan(slope)})</small>}
  </td>
);
