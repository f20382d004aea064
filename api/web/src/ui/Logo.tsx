/** The sun in a hammock. */
export function Mark({ className }: { className: string }) {
  return (
    <svg viewBox="2 4 28 23" aria-hidden className={`shrink-0 ${className}`}>
      <circle cx="16" cy="13.5" r="6.5" className="fill-sun" />
      <path
        d="M4 13c3 14.5 21 14.5 24 0"
        fill="none"
        strokeWidth="2.4"
        strokeLinecap="round"
        className="stroke-shade"
      />
    </svg>
  );
}

export function Logo() {
  return (
    <span className="heading flex items-center gap-2 text-xl">
      <Mark className="size-7" />
      Siesta
    </span>
  );
}
