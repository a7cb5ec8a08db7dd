import { whole } from "./format";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [540, 220, 64, 28, 22, 28];

export type Plotted = { at: number; value: number; low?: number | null; high?: number | null; hollow?: boolean };
type Props = {
  label: string;
  points: Plotted[];
  /** Places along the foot, with their texts. */
  ticks: [number, string][];
  /** Where something changed, with a word for what came after. */
  breaks?: [number, string][];
  joined?: boolean;
};

/** Numbers over time, each with its interval. The axis begins at zero. */
export function Chart({ label, points, ticks, breaks = [], joined }: Props) {
  if (!points.length) return null;
  const [first, last] = [points[0].at, points[points.length - 1].at];
  const highest = Math.max(...points.map(({ value }) => value));
  const most = Math.max(2, Math.min(3 * highest, Math.max(...points.map(({ value, high }) => high ?? value))));
  const tick = 10 ** Math.floor(Math.log10(most / 2)) / (most < 20 ? 1 : 2);
  const top = 2 * tick * Math.ceil(most / 2 / tick);
  const x = (at: number) =>
    LEFT + 16 + (WIDTH - LEFT - RIGHT - 16) * (last > first ? (at - first) / (last - first) : 0.5);
  const y = (value: number) => HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * Math.min(value / top, 1.08);
  const anchor = (at: number, text: string) => (x(at) + 4 * text.length > WIDTH ? "end" : "middle");
  return (
    <svg class="chart" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={label}>
      {[0, top / 2, top].map((value) => (
        <>
          <line x1={LEFT} x2={WIDTH} y1={y(value)} y2={y(value)} class="rule" />
          <text x={LEFT - 8} y={y(value) + 4} text-anchor="end">
            {whole(value)}
          </text>
        </>
      ))}
      {ticks.map(([at, text]) => (
        <text x={anchor(at, text) === "end" ? WIDTH : x(at)} y={HEIGHT - 6} text-anchor={anchor(at, text)}>
          {text}
        </text>
      ))}
      {breaks.map(([at, text]) => (
        <>
          <line x1={x(at)} x2={x(at)} y1={TOP - 4} y2={y(0)} class="break" />
          <text x={x(at)} y={TOP - 9} text-anchor={anchor(at, text)}>
            {text}
          </text>
        </>
      ))}
      {joined && <polyline points={points.map(({ at, value }) => `${x(at)},${y(value)}`).join(" ")} />}
      {points.map(({ at, value, low, high, hollow }) => (
        <>
          <line x1={x(at)} x2={x(at)} y1={y(low ?? value)} y2={y(high ?? value)} />
          <circle cx={x(at)} cy={y(value)} r={points.length > 12 ? 4 : 5.5} class={hollow ? "hollow" : undefined} />
        </>
      ))}
    </svg>
  );
}
