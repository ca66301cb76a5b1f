"""The words of the built-in grammar, in Spanish and English, with their inflections."""

from typing import NamedTuple

I, YOU, HE, WE, THEY = range(5)  # noqa: E741 (the persons, in the order of a verb's forms)


class Noun(NamedTuple):
    spanish: str
    feminine: bool
    english: str
    english_plural: str


class Adjective(NamedTuple):
    spanish: str
    english: str

    def agreeing(self, feminine: bool, plural: bool) -> str:
        word = self.spanish[:-1] + "a" if feminine and self.spanish.endswith("o") else self.spanish
        return spanish_plural(word) if plural else word


class Verb(NamedTuple):
    infinitive: str
    present: list[str]  # a form for each person
    past: list[str]
    base: str  # "write"
    third: str  # "writes"
    english_past: str  # "wrote"
    objects: list[Noun]


def spanish_plural(word: str) -> str:
    irregular = {"joven": "jóvenes", "canción": "canciones", "ratón": "ratones", "león": "leones"}
    if word.endswith("z"):
        return word[:-1] + "ces"
    return irregular.get(word, word + ("s" if word[-1] in "aeiou" else "es"))


def _entries(table: str) -> list[list[str]]:
    return [entry.split() for entry in table.split(",")]


def _nouns(table: str) -> list[Noun]:
    """From "article Spanish English [irregular English plural]"."""
    return [Noun(es, the == "la", en, rest[0] if rest else en + "s") for the, es, en, *rest in _entries(table)]


def _adjectives(table: str) -> list[Adjective]:
    return [Adjective(*entry) for entry in _entries(table)]


def _verb(infinitive: str, english: str, objects: list[Noun], present: str = "", past: str = "") -> Verb:
    """The forms that are not given are regular."""
    stem, vowel = infinitive[:-2], infinitive[-2]
    present_endings = {"a": "o as a amos an", "e": "o es e emos en", "i": "o es e imos en"}[vowel]
    past_endings = "é aste ó amos aron" if vowel == "a" else "í iste ió imos ieron"
    base, third, english_past = english.split()
    present_forms = present.split() or [stem + ending for ending in present_endings.split()]
    past_forms = past.split() or [stem + ending for ending in past_endings.split()]
    return Verb(infinitive, present_forms, past_forms, base, third, english_past, objects)


PEOPLE = _nouns(
    "el hombre man men, la mujer woman women, el chico boy, la chica girl, el profesor teacher, la profesora teacher,"
    "el médico doctor, la enfermera nurse, el vecino neighbor, la vecina neighbor, el amigo friend, la amiga friend,"
    "el estudiante student, la hermana sister, la tía aunt, el abogado lawyer, el soldado soldier, la hija daughter,"
    "el granjero farmer, la cantante singer, el conductor driver, la actriz actress actresses, el piloto pilot"
)
ANIMALS = _nouns(
    "el perro dog, el gato cat, el caballo horse, la vaca cow, el pájaro bird, el ratón mouse mice, el león lion,"
    "la oveja sheep sheep, el conejo rabbit, el elefante elephant, la tortuga turtle, el mono monkey"
)
FOOD = _nouns(
    "la manzana apple, la naranja orange, el huevo egg, la galleta cookie, el tomate tomato tomatoes, el pastel cake,"
    "la zanahoria carrot, el plátano banana, la cebolla onion, la fresa strawberry strawberries, la ensalada salad"
)
TEXTS = _nouns(
    "el libro book, la carta letter, la novela novel, el poema poem, el mensaje message, el informe report,"
    "la historia story stories, el artículo article, la canción song"
)
CLOSABLE = _nouns("la puerta door, la ventana window, la caja box boxes, la botella bottle, la maleta suitcase")
THINGS = CLOSABLE + _nouns(
    "el coche car, la bicicleta bicycle, la mesa table, la silla chair, la camisa shirt, el sombrero hat, la llave key,"
    "el vestido dress dresses, el lápiz pencil, el mapa map, la cámara camera, el cuchillo knife knives, la cama bed,"
    "el abrigo coat, la lámpara lamp, el espejo mirror, la guitarra guitar, el plato plate, el anillo ring"
)
PLACES = _nouns(
    "la cocina kitchen, el parque park, el jardín garden, la biblioteca library, la oficina office, el museo museum,"
    "la ciudad city, el hotel hotel, el hospital hospital, el restaurante restaurant, el bosque forest"
)

OF_PEOPLE = _adjectives("alto tall, joven young, rico rich, famoso famous, inteligente intelligent, fuerte strong")
OF_TEXTS = _adjectives("largo long, corto short, interesante interesting, importante important, difícil difficult")
OF_FOOD = _adjectives("fresco fresh, dulce sweet, delicioso delicious, grande big, pequeño small, barato cheap")
OF_ANIMALS = _adjectives("blanco white, negro black, grande big, pequeño small, viejo old, feo ugly, gris gray")
OF_THINGS = OF_ANIMALS + _adjectives(
    "rojo red, azul blue, verde green, amarillo yellow, nuevo new, caro expensive, barato cheap, pesado heavy"
)
MOODS = _adjectives("cansado tired, enfermo sick, ocupado busy, triste sad, nervioso nervous, feliz happy")
QUALITIES = {
    noun: adjectives
    for nouns, adjectives in (
        (PEOPLE, OF_PEOPLE), (ANIMALS, OF_ANIMALS), (FOOD, OF_FOOD), (TEXTS, OF_TEXTS), (THINGS, OF_THINGS),
    )
    for noun in nouns
}  # fmt: skip

WANT = _verb("querer", "want wants wanted", THINGS + FOOD, "quiero quieres quiere queremos quieren",
             "quería querías quería queríamos querían")  # fmt: skip
VERBS = [
    WANT,
    _verb("comprar", "buy buys bought", THINGS + FOOD + ANIMALS),
    _verb("vender", "sell sells sold", THINGS + FOOD + ANIMALS),
    _verb("necesitar", "need needs needed", THINGS + TEXTS),
    _verb("usar", "use uses used", THINGS),
    _verb("lavar", "wash washes washed", THINGS + FOOD),
    _verb("pintar", "paint paints painted", THINGS),
    _verb("robar", "steal steals stole", THINGS + FOOD),
    _verb("romper", "break breaks broke", CLOSABLE),
    _verb("abrir", "open opens opened", CLOSABLE),
    _verb("cerrar", "close closes closed", CLOSABLE, "cierro cierras cierra cerramos cierran"),
    _verb("perder", "lose loses lost", THINGS + TEXTS, "pierdo pierdes pierde perdemos pierden"),
    _verb("encontrar", "find finds found", THINGS + TEXTS, "encuentro encuentras encuentra encontramos encuentran"),
    _verb("traer", "bring brings brought", THINGS + FOOD, "traigo traes trae traemos traen",
          "traje trajiste trajo trajimos trajeron"),
    _verb("comer", "eat eats ate", FOOD),
    _verb("cortar", "cut cuts cut", FOOD),
    _verb("escribir", "write writes wrote", TEXTS),
    _verb("leer", "read reads read", TEXTS, past="leí leíste leyó leímos leyeron"),
    _verb("entender", "understand understands understood", TEXTS, "entiendo entiendes entiende entendemos entienden"),
    _verb("ver", "see sees saw", PEOPLE, "veo ves ve vemos ven", "vi viste vio vimos vieron"),
    _verb("ayudar", "help helps helped", PEOPLE),
    _verb("llamar", "call calls called", PEOPLE),
    _verb("visitar", "visit visits visited", PEOPLE),
    _verb("invitar", "invite invites invited", PEOPLE),
    _verb("seguir", "follow follows followed", PEOPLE, "sigo sigues sigue seguimos siguen",
          "seguí seguiste siguió seguimos siguieron"),
]  # fmt: skip
SER = ["soy", "eres", "es", "somos", "son"]
ESTAR = ["estoy", "estás", "está", "estamos", "están"]
BE = ["am", "are", "is", "are", "are"]
