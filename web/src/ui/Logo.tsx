/** The sun in a hammock. */
export function Mark({ className }: { className: string }) {
  return (
    <svg viewBox="0 4 32 22" aria-hidden className={`shrink-0 ${className}`}>
      <circle cx="16" cy="13.5" r="6.5" className="fill-sun" />
      <path
        d="M1.5 13C6 14 7 23.5 16 23.5S26 14 30.5 13"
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
