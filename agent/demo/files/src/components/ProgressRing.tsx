type ProgressRingProps = { done: number; total: number };

export function ProgressRing({ done, total }: ProgressRingProps) {
  const percent = total === 0 ? 0 : Math.round((done / total) * 100);

  return (
    <div
      role="progressbar"
      aria-label="Progress"
      aria-valuenow={percent}
      aria-valuetext={`${done} of ${total} done`}
      className="relative grid size-20 shrink-0 place-items-center sm:size-22"
    >
      <svg viewBox="0 0 80 80" fill="none" strokeWidth={7} className="absolute inset-0 -rotate-90">
        <circle cx={40} cy={40} r={36} className="stroke-primary/15" />
        <circle
          cx={40}
          cy={40}
          r={36}
          pathLength={100}
          strokeDasharray="100 200"
          strokeDashoffset={100 - percent}
          strokeLinecap="round"
          opacity={percent === 0 ? 0 : 1}
          className="stroke-primary transition-all duration-500 ease-out"
        />
      </svg>
      <span className="text-lg font-semibold tracking-tight tabular-nums">{percent}%</span>
    </div>
  );
}
