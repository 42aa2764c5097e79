package gmath

import "github.com/kiln/kiln/internal/prim"

// fit_elementary.go says how these polynomials were fitted.

// erfNear is erf(a)/a - 1 for x = a² ≤ 1, weighted for erf(a). Error: 2^-24.6, 2^-56.0.
func erfNear[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-0.00056312163, x, 0.004917484)
		p = prim.FMA(p, x, -0.026711227)
		p = prim.FMA(p, x, 0.11280175)
		p = prim.FMA(p, x, -0.37612325)
		return prim.FMA(p, x, 0.12837912)
	}
	p := prim.FMA(-7.768360101099124e-10, x, 1.3704559361414901e-08)
	p = prim.FMA(p, x, -1.6204699058610745e-07)
	p = prim.FMA(p, x, 1.644689995759611e-06)
	p = prim.FMA(p, x, -1.4924691423766389e-05)
	p = prim.FMA(p, x, 0.00012055292348581882)
	p = prim.FMA(p, x, -0.0008548325881882999)
	p = prim.FMA(p, x, 0.00522397760494019)
	p = prim.FMA(p, x, -0.026866170642932206)
	p = prim.FMA(p, x, 0.11283791670942664)
	p = prim.FMA(p, x, -0.3761263890318346)
	return prim.FMA(p, x, 0.12837916709551256)
}

// erfFar32 is log₂ erfc(x) for x from 1 to 4, weighted for erf(x). Error: 2^-25.9.
func erfFar32(x float32) float32 {
	p := prim.FMA(-0.0016696771, x, 0.021398976)
	p = prim.FMA(p, x, -0.12811416)
	p = prim.FMA(p, x, -0.94386435)
	p = prim.FMA(p, x, -1.6123898)
	return prim.FMA(p, x, -0.0037778087)
}

// erfcScaled is (a+c) erfc(a) e^(a²) for x = a/(a+c) - ½. In float32 c is 2 and a is from 0 to 10.7; in
// float64 c is 4 and a is from 0 to 27.7. Error: 2^-25.8, 2^-54.1.
func erfcScaled[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.06859181, x, 0.024225727)
		p = prim.FMA(p, x, -0.14950505)
		p = prim.FMA(p, x, -0.10624382)
		p = prim.FMA(p, x, 0.19554286)
		p = prim.FMA(p, x, 0.20716688)
		p = prim.FMA(p, x, -0.34405208)
		p = prim.FMA(p, x, -0.29153034)
		p = prim.FMA(p, x, 1.1178857)
		p = prim.FMA(p, x, -1.3743215)
		return prim.FMA(p, x, 1.0215827)
	}
	p := prim.FMA(0.0034318337493637768, x, -0.001983300080396691)
	p = prim.FMA(p, x, -0.016015043950315562)
	p = prim.FMA(p, x, 0.0022154765934492425)
	p = prim.FMA(p, x, 0.0326712476230138)
	p = prim.FMA(p, x, -0.010478743035760915)
	p = prim.FMA(p, x, -0.055533536847500196)
	p = prim.FMA(p, x, 0.046773593946576035)
	p = prim.FMA(p, x, 0.07693122139142117)
	p = prim.FMA(p, x, -0.1545201260658171)
	p = prim.FMA(p, x, -0.014891960165761282)
	p = prim.FMA(p, x, 0.36211347354259804)
	p = prim.FMA(p, x, -0.4659737712608112)
	p = prim.FMA(p, x, -0.1438509750465492)
	p = prim.FMA(p, x, 1.5646862394972758)
	p = prim.FMA(p, x, -3.375366826620106)
	p = prim.FMA(p, x, 4.888416954431381)
	p = prim.FMA(p, x, -5.568349991691427)
	p = prim.FMA(p, x, 5.293625406044522)
	p = prim.FMA(p, x, -4.326830650505792)
	p = prim.FMA(p, x, 3.092834809060975)
	p = prim.FMA(p, x, -1.9530974581617642)
	return prim.FMA(p, x, 1.095995661000491)
}

// erfinvNear is erfinv(y)/y for x = w - 3, where w = -ln(1 - y²) is from 0 to 6.25. Error: 2^-23.6, 2^-53.4.
func erfinvNear[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-5.072688e-09, x, -3.2045886e-09)
		p = prim.FMA(p, x, 4.4185276e-07)
		p = prim.FMA(p, x, -1.9036017e-06)
		p = prim.FMA(p, x, -1.2677033e-05)
		p = prim.FMA(p, x, 0.00019556265)
		p = prim.FMA(p, x, -0.0008362346)
		p = prim.FMA(p, x, -0.0057386877)
		p = prim.FMA(p, x, 0.2416304)
		return prim.FMA(p, x, 1.6235421)
	}
	p := prim.FMA(3.461593004639873e-21, x, -1.1140136301622137e-20)
	p = prim.FMA(p, x, -3.4572188889657214e-19)
	p = prim.FMA(p, x, 2.090215307513049e-18)
	p = prim.FMA(p, x, 1.1828565872020854e-17)
	p = prim.FMA(p, x, -1.6366820388527664e-16)
	p = prim.FMA(p, x, 2.87629908085002e-16)
	p = prim.FMA(p, x, 6.353531195506221e-15)
	p = prim.FMA(p, x, -5.304012453970963e-14)
	p = prim.FMA(p, x, 6.073152341329721e-15)
	p = prim.FMA(p, x, 2.6995497109371347e-12)
	p = prim.FMA(p, x, -1.7327921913952756e-11)
	p = prim.FMA(p, x, -3.1427574415170186e-11)
	p = prim.FMA(p, x, 1.1107953208562202e-09)
	p = prim.FMA(p, x, -5.467174501594313e-09)
	p = prim.FMA(p, x, -2.3688721712740858e-08)
	p = prim.FMA(p, x, 4.4998541941497057e-07)
	p = prim.FMA(p, x, -1.7480021026403665e-06)
	p = prim.FMA(p, x, -1.2716422634220931e-05)
	p = prim.FMA(p, x, 0.00019506132441794981)
	p = prim.FMA(p, x, -0.0008361817769108514)
	p = prim.FMA(p, x, -0.005738135221007318)
	p = prim.FMA(p, x, 0.24163040416615844)
	return prim.FMA(p, x, 1.62354200646483)
}

// erfinvFar is erfinv(y)/y for x = √w - c, where √w is at least 2.5. In float32 c is 3.25 and √w is up to 4;
// in float64 c is 4.25 and √w is up to 6.01. Error: 2^-25.2, 2^-54.0.
func erfinvFar[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-0.000248802, x, 0.00094051834)
		p = prim.FMA(p, x, -0.0017390782)
		p = prim.FMA(p, x, 0.0025008286)
		p = prim.FMA(p, x, -0.003742335)
		p = prim.FMA(p, x, 0.0053693927)
		p = prim.FMA(p, x, 1.0052586)
		return prim.FMA(p, x, 3.0838857)
	}
	p := prim.FMA(-1.482487588221831e-15, x, -4.373500020184077e-15)
	p = prim.FMA(p, x, 6.636609086110408e-14)
	p = prim.FMA(p, x, -5.5080935141461263e-14)
	p = prim.FMA(p, x, -6.194978414816894e-13)
	p = prim.FMA(p, x, 1.759451804863697e-12)
	p = prim.FMA(p, x, -2.3878112009335266e-12)
	p = prim.FMA(p, x, 2.112405590564187e-12)
	p = prim.FMA(p, x, 2.7785970976979223e-11)
	p = prim.FMA(p, x, -1.859055151232642e-10)
	p = prim.FMA(p, x, 4.776307707910783e-10)
	p = prim.FMA(p, x, -1.912598546933714e-10)
	p = prim.FMA(p, x, -3.0929511592164357e-09)
	p = prim.FMA(p, x, 1.3439830769267599e-08)
	p = prim.FMA(p, x, -3.011155472193045e-08)
	p = prim.FMA(p, x, 2.5609642903805794e-08)
	p = prim.FMA(p, x, 9.326565439219592e-08)
	p = prim.FMA(p, x, -5.152584514259618e-07)
	p = prim.FMA(p, x, 1.4901882706981516e-06)
	p = prim.FMA(p, x, -3.2111296319886688e-06)
	p = prim.FMA(p, x, 5.807264031759471e-06)
	p = prim.FMA(p, x, -1.019766437598091e-05)
	p = prim.FMA(p, x, 2.198012885947295e-05)
	p = prim.FMA(p, x, -6.441975086310717e-05)
	p = prim.FMA(p, x, 0.00021217671325096242)
	p = prim.FMA(p, x, -0.0006078940274533727)
	p = prim.FMA(p, x, 0.0007127499726554226)
	p = prim.FMA(p, x, 1.0099782771612553)
	return prim.FMA(p, x, 4.09222342366813)
}

// lgammaNear is ln Γ(2+x)/x for x from -¾ to ¼. Error: 2^-25.3, 2^-55.0.
func lgammaNear[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-0.00085090636, x, -0.0002090908)
		p = prim.FMA(p, x, -0.0014704549)
		p = prim.FMA(p, x, 0.0028965557)
		p = prim.FMA(p, x, -0.007360438)
		p = prim.FMA(p, x, 0.020584064)
		p = prim.FMA(p, x, -0.06735261)
		p = prim.FMA(p, x, 0.32246697)
		return prim.FMA(p, x, 0.42278433)
	}
	p := prim.FMA(-1.8112465583545754e-06, x, -5.197000289434467e-06)
	p = prim.FMA(p, x, -8.104612333897824e-06)
	p = prim.FMA(p, x, -4.683377623048697e-06)
	p = prim.FMA(p, x, -3.841841895108664e-06)
	p = prim.FMA(p, x, 4.659869112219845e-06)
	p = prim.FMA(p, x, -9.022528428105666e-06)
	p = prim.FMA(p, x, 2.059898470949343e-05)
	p = prim.FMA(p, x, -4.4945991875660325e-05)
	p = prim.FMA(p, x, 9.944687292342748e-05)
	p = prim.FMA(p, x, -0.00022315505990579132)
	p = prim.FMA(p, x, 0.000509669970460645)
	p = prim.FMA(p, x, -0.001192753867999925)
	p = prim.FMA(p, x, 0.0028905103223297274)
	p = prim.FMA(p, x, -0.007385551029698676)
	p = prim.FMA(p, x, 0.020580808427853255)
	p = prim.FMA(p, x, -0.06735230105319098)
	p = prim.FMA(p, x, 0.32246703342411304)
	return prim.FMA(p, x, 0.42278433509846713)
}

// lgammaFar is a(ln Γ(a) - (a-½) ln a + a - ½ ln 2π) for x = 1/a² and a ≥ 3.25, weighted for Γ(a). Error:
// 2^-29.0, 2^-57.2.
func lgammaFar[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.0007093749, x, -0.0027740283)
		return prim.FMA(p, x, 0.08333329)
	}
	p := prim.FMA(-0.07672063640037144, x, 0.05342473925282458)
	p = prim.FMA(p, x, -0.01966800855905427)
	p = prim.FMA(p, x, 0.005843885222739144)
	p = prim.FMA(p, x, -0.0018951458636003334)
	p = prim.FMA(p, x, 0.0008411698054718457)
	p = prim.FMA(p, x, -0.0005952287828980145)
	p = prim.FMA(p, x, 0.0007936507103343171)
	p = prim.FMA(p, x, -0.0027777777774330957)
	return prim.FMA(p, x, 0.08333333333333291)
}

// digammaNear is ψ(a)/(a - digammaRoot) for x = a - 1.5 and a from 1 to 2. Error: 2^-25.3, 2^-53.6.
func digammaNear[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-0.016164994, x, 0.023832543)
		p = prim.FMA(p, x, -0.025905136)
		p = prim.FMA(p, x, 0.039413325)
		p = prim.FMA(p, x, -0.062033534)
		p = prim.FMA(p, x, 0.09510778)
		p = prim.FMA(p, x, -0.14840046)
		p = prim.FMA(p, x, 0.24053906)
		p = prim.FMA(p, x, -0.42362747)
		return prim.FMA(p, x, 0.9510559)
	}
	p := prim.FMA(-0.00017719510448407975, x, 0.0002627204258785112)
	p = prim.FMA(p, x, -0.00014614868207113357)
	p = prim.FMA(p, x, 0.00022326141408751676)
	p = prim.FMA(p, x, -0.0004851962974514136)
	p = prim.FMA(p, x, 0.0007255529602884063)
	p = prim.FMA(p, x, -0.0010366955444675756)
	p = prim.FMA(p, x, 0.0015559335935938536)
	p = prim.FMA(p, x, -0.002345449060455023)
	p = prim.FMA(p, x, 0.0035191405649430355)
	p = prim.FMA(p, x, -0.005279942811234061)
	p = prim.FMA(p, x, 0.007926928376499907)
	p = prim.FMA(p, x, -0.011908219682667472)
	p = prim.FMA(p, x, 0.017907253675225568)
	p = prim.FMA(p, x, -0.0269757966791571)
	p = prim.FMA(p, x, 0.040760833756048644)
	p = prim.FMA(p, x, -0.06192213327500181)
	p = prim.FMA(p, x, 0.09498872445635315)
	p = prim.FMA(p, x, -0.1484049230538865)
	p = prim.FMA(p, x, 0.24054248424075803)
	p = prim.FMA(p, x, -0.4236274212814606)
	return prim.FMA(p, x, 0.951055876031833)
}

// digammaFar is a²(ln a - 1/2a - ψ(a)) for x = 1/a² and a ≥ 3, weighted for ψ(a). Error: 2^-28.4, 2^-54.7.
func digammaFar[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(0.0032315224, x, -0.008286259)
		return prim.FMA(p, x, 0.083332404)
	}
	p := prim.FMA(-0.6653894362028387, x, 0.5425148325025385)
	p = prim.FMA(p, x, -0.22323433883829114)
	p = prim.FMA(p, x, 0.06816351718538276)
	p = prim.FMA(p, x, -0.02033316013357061)
	p = prim.FMA(p, x, 0.007549619934990511)
	p = prim.FMA(p, x, -0.00416608347602885)
	p = prim.FMA(p, x, 0.003968246210804442)
	p = prim.FMA(p, x, -0.008333333280366229)
	return prim.FMA(p, x, 0.08333333333320213)
}

// trigammaFar is a³(ψ′(a) - 1/a - 1/2a²) for x = 1/a² and a ≥ 3, weighted for ψ′(a). Error: 2^-29.6, 2^-52.8.
func trigammaFar[F Float](x F) F {
	if prim.SizeOf[F]() == 4 {
		p := prim.FMA(-0.020367635, x, 0.022786977)
		p = prim.FMA(p, x, -0.03329898)
		return prim.FMA(p, x, 0.1666663)
	}
	p := prim.FMA(52.801838193827855, x, -42.83789444226786)
	p = prim.FMA(p, x, 16.822426327909202)
	p = prim.FMA(p, x, -4.512111540304826)
	p = prim.FMA(p, x, 1.0307230867414319)
	p = prim.FMA(p, x, -0.2478918394178574)
	p = prim.FMA(p, x, 0.07561907685962173)
	p = prim.FMA(p, x, -0.03333094936983296)
	p = prim.FMA(p, x, 0.023809499498376057)
	p = prim.FMA(p, x, -0.033333333208187516)
	return prim.FMA(p, x, 0.16666666666644106)
}
