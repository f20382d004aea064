// It stops before invisible characters, and before punctuation that ends the sentence around it.
const LINK = /(https?:\/\/[^\s<>"\p{C}]*[^\s<>"\p{C}.,;:!?')\]])/iu;

/** The app wrote the text. A link to Siesta stays text, because Siesta would trust it as one of its own pages' links. */
export function MailText({ text, ownOrigin }: { text: string; ownOrigin: string }) {
  const parts = text.split(LINK).map((part, index) => {
    // Splitting on a group puts the matches at the odd places.
    const url = index % 2 === 1 ? URL.parse(part) : null;
    if (!url || url.origin === ownOrigin) return part;
    return (
      <a key={index} href={url.href} target="_blank" rel="noreferrer" className="link">
        {part}
      </a>
    );
  });
  return <p className="text-small whitespace-pre-wrap">{parts}</p>;
}
