import { ChefHat, Layers, Receipt, Sprout } from "lucide-react";

export const EXAMPLES = [
  {
    icon: Sprout,
    label: "Plant diary",
    prompt:
      "A diary for my houseplants. Each has a name, a room and how often it needs water. Show which are due today.",
  },
  {
    icon: Receipt,
    label: "Trip expenses",
    prompt:
      "Split a trip’s expenses among friends. Record who paid for what, and show the fewest payments that settle up.",
  },
  {
    icon: Layers,
    label: "Flashcards",
    prompt: "Flashcards with spaced repetition. I write my own decks, review with the keyboard, and see what is due.",
  },
  {
    icon: ChefHat,
    label: "Meal planner",
    prompt: "Plan a week of dinners from my own recipes, and turn the plan into a shopping list that I can tick off.",
  },
];
