import { Chart } from "../parts/Chart";
import type { Programme, SiteSeries, Slope } from "../station/types";
import { direction, seasonName, slopeSpan, VERDICTS, yearly } from "./wording";

const MOST_TICKS = 7;

type Season = {
  year: number;
  value: number;
  low: number | null;
  high: number | null;
  hollow?: boolean;
  method: string;
};

export const totalSeries = ({ trend }: Programme): Season[] =>
  trend.totals.map((one, n) => ({ ...one, value: one.total, hollow: trend.sites.some((site) => site.provisional[n]) }));

/** Only the seasons that were counted. */
export const siteSeries = ({ trend }: Programme, site: SiteSeries): Season[] =>
  trend.years.flatMap((year, n) => {
    const [value, low, high] = [site.counts[n]!, site.lows[n], site.highs[n]];
    return site.visits[n] ? { year, value, low, high, hollow: site.provisional[n], method: site.methods[n]! } : [];
  });

export function SeriesChart({ programme, series }: { programme: Programme; series: Season[] }) {
  if (series.length < 2) return null;
  const [first, last] = [series[0].year, series[series.length - 1].year];
  const step = Math.ceil((last - first + 1) / MOST_TICKS);
  const years = Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, n) => last - n * step);
  const changes = series.flatMap(({ year, method }, n): [number, string][] =>
    n && method !== series[n - 1].method ? [[(year + series[n - 1].year) / 2, `to ${method}`]] : [],
  );
  return (
    <Chart
      label="The numbers of the table, year by year"
      points={series.map((one) => ({ ...one, at: one.year }))}
      ticks={years.map((year) => [year, seasonName(year, programme.first_month, programme.months)])}
      breaks={changes.length > 3 ? changes.map(([at]) => [at, ""]) : changes}
      joined
    />
  );
}

export const Verdict = ({ slope }: { slope: Slope | null }) =>
  slope && (
    <p class={`verdict ${direction(slope)}`}>
      <strong>{yearly(slope.rate)} a year</strong> {VERDICTS[direction(slope)]}{" "}
      <span class="note">({slope.se == null ? slopeSpan(slope) : `95% interval ${slopeSpan(slope)}`})</span>
    </p>
  );
